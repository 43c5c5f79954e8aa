-- Flows against a graph built by hand in C, and how their building grows.
--
-- Every figure is from a process of its own. The sides take turns, and a figure is a median.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local opt = gpu.options {
  { "turns", default = 5, min = 1, help = "processes per side" },
  { "part", type = "string", help = "for this script's own use: what one process does" },
}

---What task i of n touches, as a slice that it reads and one that it writes.
---@type table<string, fun(i: integer, n: integer): integer, integer, integer, integer>
local PATTERNS = {
  chain = function() return 0, 0, 0, 1 end,
  rounds = function(i) return 0, 1, 0, i % 257 == 0 and 1 or 0 end,
  slices = function(i, n) return 0, 0, i * 7919 % n, 1 end,
  stencil = function(i) return i // 100 % 2 * 102 + i % 100, 3, (i // 100 + 1) % 2 * 102 + i % 100 + 1, 1 end,
  gather = function(i, n) return 0, i < n // 2 and 0 or n // 2, i, 1 end,
}

---@param pattern string
---@param backend "graph"|"streams"
---@param n integer
local function grow(pattern, backend, n)
  local data, count = gpu.alloc("u8", n), gpu.alloc("u64", 1):fill(0)
  local tick = gpu.kernel({ file = "kernels/timing.cu", name = "tick" }):bind({ grid = 1, block = 1 }, count)
  local memory, started = sides.peak_memory(), gpu.now()
  local flow = gpu.tasks { backend = backend }
  for i = 0, n - 1 do
    local from, read, to, written = PATTERNS[pattern](i, n)
    flow:task { read = { data:slice(from, read) }, write = { data:slice(to, written) }, run = tick }
  end
  local submitted = gpu.now() - started
  flow:build()
  print(submitted, gpu.now() - started, sides.peak_memory() - memory)
  flow()
  assert(count:at(0) == n, "tasks were lost")
end

if opt.part == "c" then
  return print(sides.baseline("kernels/timing.cu", "stay").rounds(10, 256, 40000000))
elseif opt.part then
  local pattern, backend, n = opt.part:match("(%a+),(%a+),(%d+)")
  return grow(pattern, backend, math.tointeger(n) --[[@as integer]])
end

---@param backend string
---@return number[] the seconds to build and to run
local function experiment(backend)
  local values = programs.rows_of(programs.gpulua("experiments/concurrency.lua", "--backend", backend))[1].values
  return { values.build, values.elapsed }
end

---@param turns number[][]
---@param figure integer
---@return number
local function median(turns, figure)
  local samples = {}
  for turn, figures in ipairs(turns) do
    samples[turn] = figures[figure]
  end
  return sides.median(samples)
end

if gpu.device().kind == "cuda" then
  local found = { c = {}, graph = {}, streams = {} }
  for turn = 1, opt.turns do
    found.c[turn] = programs.figures_of("c")
    found.graph[turn], found.streams[turn] = experiment("graph"), experiment("streams")
  end
  for _, side in ipairs { "c", "graph", "streams" } do
    local values = { build = median(found[side], 1), run = median(found[side], 2) }
    values.build_ratio, values.run_ratio = values.build / median(found.c, 1), values.run / median(found.c, 2)
    gpu.emit("concurrency", { side = side }, values, { units = { build = "s", run = "s" } })
  end
end

gpu.sweep {
  name = "growth",
  axes = { { backend = { "graph", "streams" } }, { pattern = { "chain", "rounds", "slices", "stencil", "gather" } } },
  run = function(p)
    local small = programs.figures_of(("%s,%s,10000"):format(p.pattern, p.backend))
    local large = programs.figures_of(("%s,%s,100000"):format(p.pattern, p.backend))
    local values = { submit = large[1], build = large[2], memory = large[3] }
    values.time_ratio, values.memory_ratio = large[2] / small[2], large[3] / small[3]
    return values
  end,
  metric = "build",
  columns = { "submit", "build", "time_ratio", "memory", "memory_ratio" },
  units = { submit = "s", build = "s", memory = "B" },
}
