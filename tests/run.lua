-- Runs the specs inside gpulua, on the device named by GPULUA_DEVICE: gpulua tests/run.lua [SPEC...] [-- OPTION...]
-- A SPEC is a file, a folder, or a name such as "buffer" or "core". The options are busted's.
local lfs = require "lfs"

local folder = arg[0]:match("^(.*)/") or "."
package.cpath = folder .. "/../build/tests/?.so;" .. package.cpath

local function add_specs(path, found)
  for name in lfs.dir(path) do
    local inner = path .. "/" .. name
    if name:find("_spec%.lua$") then
      found[#found + 1] = inner
    elseif not name:find("^%.") and lfs.attributes(inner, "mode") == "directory" then
      add_specs(inner, found)
    end
  end
  table.sort(found)
  return found
end

local function find_specs(word)
  local mode = lfs.attributes(word, "mode")
  if mode == "file" or mode == "directory" and word:find("/") then
    return mode == "file" and { word } or add_specs(word:gsub("/+$", ""), {})
  end
  local name, found = word:match("[^/]*$"):gsub("_spec%.lua$", ""), {}
  for _, path in ipairs(add_specs(folder, {})) do
    local parent, own = path:match("([^/]*)/([^/]*)_spec%.lua$")
    found[#found + 1] = (own == name or parent == name) and path or nil
  end
  return found
end

local files, options = {}, {}
for _, word in ipairs { ... } do
  if word:find("^%-") then
    options[#options + 1] = word ~= "--" and word or nil
  else
    local found = find_specs(word)
    if not found[1] then
      io.stderr:write(("there is no spec named '%s'\n"):format(word))
      os.exit(2)
    end
    table.move(found, 1, #found, #files + 1, files)
  end
end
files = files[1] and files or add_specs(folder, {})

-- A measurement fails on a shared GPU, so there the files run one after another.
local jobs = tonumber(os.getenv "GPULUA_TEST_JOBS") or gpu.device().kind == "cuda" and 1 or gpu.device().sm_count
print("Testing on " .. tostring(gpu.device()))
if jobs > 1 and #files > 1 then
  os.exit(require "jobs"(arg[0], files, options, jobs))
end

arg = { [0] = "busted", "--output=" .. folder .. "/report.lua", "--no-auto-insulate", table.unpack(options) }
table.move(files, 1, #files, #arg + 1, arg)
require "busted.runner" { standalone = false }
