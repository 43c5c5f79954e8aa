-- A script that is run in shards, for the specs of --shard and of merge.
local t = require "support"

local SCRIPT = [[
  gpu.emit("setup", {}, { ready = true })
  local rows = gpu.sweep { name = "s", metric = "v", axes = { { a = gpu.range(1, 5) }, { b = { 1, 2, 3 } } },
    better = "lower", where = function(p) return p.a ~= 2 and p.a <= (tonumber(os.getenv "LAST_A") or 5) end,
    run = function(p) return { v = 100 - p.a * p.b } end }
  print("own " .. #rows)
]]

local function run(folder, which, words)
  words = words or {}
  table.move({ "s.lua", "--shard", which, "--out", "r/{shard}.jsonl" }, 1, 5, #words + 1, words)
  words.folder, words.device = folder, "host"
  return t.run(words)
end

local function sharded(count)
  local folder = t.folder { ["s.lua"] = SCRIPT }
  for index = 0, count - 1 do
    t.ends(run(folder, index .. "/" .. count), 0, "own " .. 12 // count)
  end
  return folder
end

return { SCRIPT = SCRIPT, run = run, sharded = sharded }
