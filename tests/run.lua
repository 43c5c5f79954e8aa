-- Runs the specs inside gpulua, on the device named by GPULUA_DEVICE: gpulua tests/run.lua [FILE...]
local folder = arg[0]:match("^(.*)/") or "."
package.cpath = folder .. "/../build/tests/?.so;" .. package.cpath

local files = { ... }
arg = {
  [0] = "busted",
  "--output=" .. folder .. "/report.lua",
  "--no-auto-insulate",
  table.unpack(files[1] and files or { folder }),
}
print("Testing on " .. tostring(gpu.device()))
require "busted.runner" { standalone = false }
