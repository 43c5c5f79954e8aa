-- Tuning 100 variants of a matrix multiply with nothing cached, against Kernel Tuner, and a race of the two winners.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local N, VARIANTS, FILE = 2048, 100, sides.folder .. "/../../kernels/matmul.cu"
local AXES = { "tile_m=32,64,128", "tile_n=32,64,128", "tile_k=4,8,16,32", "work_m=4", "work_n=2,4,8" }

---@param folder string an empty one, for gpulua's cache and the toolkit's
---@param ... string|number
---@return (string|number)[]
local function uncached(folder, ...)
  return { "env", "GPULUA_CACHE=" .. folder .. "/gpulua", "CUDA_CACHE_PATH=" .. folder .. "/cuda", ... }
end

---@return number seconds
---@return table<string, integer> winner
local function run_ours()
  local caches <close>, variants, finals = programs.scratch(), 0, {}
  local words = uncached(caches.path, table.unpack(programs.gpulua("experiments/tune.lua", "--n", N)))
  for _, axis in ipairs(AXES) do
    table.move({ "--axis", axis }, 1, 2, #words + 1, words)
  end
  local rows, seconds = programs.rows_of(words)
  for _, row in ipairs(rows) do
    variants = variants + (row.sweep == "tune" and row.status == "ok" and 1 or 0)
    finals[#finals + 1] = row.sweep == "final" and row or nil
  end
  assert(variants == VARIANTS, ("gpulua timed %d variants"):format(variants))
  return seconds, assert(gpu.best(finals, { metric = "ratio" })).point
end

---@param python string
---@return number seconds
---@return table<string, integer> winner
local function run_theirs(python)
  local caches <close>, script, winner = programs.scratch(), sides.folder .. "/peers/tune.py", {}
  local printed = programs.run(uncached(caches.path, python, script, FILE, N, table.unpack(AXES)))
  local seconds, variants, parameters = printed:match("([%d.]+) (%d+) ([^\n]*)\n$")
  assert(tonumber(variants) == VARIANTS, printed)
  for name, value in parameters:gmatch("(%S+)=(%d+)") do
    winner[name] = tonumber(value)
  end
  return assert(tonumber(seconds)), winner
end

---@param winners table<string, table<string, integer>> by side
---@return table<string, gpulua.Comparison>
local function race(winners)
  local a <close> = gpu.alloc("f32", { N, N }):random(1)
  local b <close> = gpu.alloc("f32", { N, N }):random(2)
  local c <close>, candidates = gpu.alloc("f32", { N, N }), {}
  for side, p in pairs(winners) do
    local name = ("tiled<%d, %d, %d, %d, %d>"):format(p.tile_m, p.tile_n, p.tile_k, p.work_m, p.work_n)
    local shape = { grid = { N // p.tile_n, N // p.tile_m }, block = { p.tile_n // p.work_n, p.tile_m // p.work_m } }
    table.insert(candidates, { side, gpu.kernel { file = FILE, name = name }:bind(shape, c, a, b, N, N, N) })
  end
  return gpu.compare(candidates)
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local score, winners = { work = "Tuning 100 variants", against = "Kernel Tuner", unit = "s", faster = 3 }, {}
  score.ours, winners.ours = run_ours()
  add(score, programs.has_module(opt.python, "kernel_tuner") and function()
    score.theirs, winners.theirs = run_theirs(opt.python)
  end)
  if winners.theirs then
    local found = race(winners)
    local ours, theirs = found.ours.median, found.theirs.median
    add { work = "Its winner", against = "Kernel Tuner", unit = "s", ours = ours, theirs = theirs, at_most = 1.005 }
  end
end
