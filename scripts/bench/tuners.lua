-- Tunes the bundled matrix multiply with nothing cached, in gpulua and in Kernel Tuner, and races the two winners.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local tuners = {}

local N, FILE = 2048, sides.folder .. "/../../kernels/matmul.cu"

---@class bench.Tuning
---@field seconds number
---@field variants integer that it timed
---@field winner table<string, any>

---@param folder string an empty one, for gpulua's cache and the toolkit's
---@param ... string|number
---@return (string|number)[]
local function uncached(folder, ...)
  return { "env", "GPULUA_CACHE=" .. folder .. "/gpulua", "CUDA_CACHE_PATH=" .. folder .. "/cuda", ... }
end

---@param axes string[] each NAME=VALUE,VALUE
---@param budget string|integer
---@return bench.Tuning
function tuners.ours(axes, budget)
  local caches <close>, found = programs.scratch(), { variants = 0, winner = {} }
  local path = caches.path .. "/rows.jsonl"
  local words = programs.gpulua("experiments/tune.lua", "--n", N, "--budget", budget, "--out", path)
  for _, axis in ipairs(axes) do
    table.move({ "--axis", axis }, 1, 2, #words + 1, words)
  end
  local printed, seconds = programs.run(uncached(caches.path, table.unpack(words)))
  for name, value in printed:match("\nwinner on [^:]*:[^:]*:([^\n]*)"):gmatch("(%S+)=(%w+)") do
    found.winner[name] = value
  end
  found.seconds, found.variants = seconds, #programs.rows_in(path)
  return found
end

---@param python string
---@param axes string[]
---@param limit integer seconds, or 0 to try every variant
---@return bench.Tuning
function tuners.theirs(python, axes, limit)
  local caches <close>, script, winner = programs.scratch(), sides.folder .. "/peers/tune.py", {}
  local printed = programs.run(uncached(caches.path, python, script, FILE, N, limit, table.unpack(axes)))
  local seconds, variants, parameters = printed:match("([%d.]+) (%d+) ([^\n]*)\n$")
  for name, value in assert(parameters, printed):gmatch("(%S+)=(%d+)") do
    winner[name] = value
  end
  return { seconds = tonumber(seconds), variants = tonumber(variants), winner = winner }
end

---@param ours bench.Tuning
---@param theirs bench.Tuning
---@return number ours the median of its winner
---@return number theirs
function tuners.race(ours, theirs)
  local a <close> = gpu.alloc("f32", { N, N }):random(1)
  local b <close> = gpu.alloc("f32", { N, N }):random(2)
  local c <close>, candidates = gpu.alloc("f32", { N, N }), {}
  for side, p in pairs { ours = ours.winner, theirs = theirs.winner } do
    local name = ("tiled<$tile_m, $tile_n, $tile_k, $work_m, $work_n, float, $unroll_k, $min_blocks, $prefetch>")
      :gsub("%$([%w_]+)", p)
    local grid = { (N - 1) // p.tile_n + 1, (N - 1) // p.tile_m + 1 }
    local shape = { grid = grid, block = { p.tile_n // p.work_n, p.tile_m // p.work_m } }
    table.insert(candidates, { side, gpu.kernel { file = FILE, name = name }:bind(shape, c, a, b, N, N, N) })
  end
  local found = gpu.compare(candidates)
  return found.ours.median, found.theirs.median
end

return tuners
