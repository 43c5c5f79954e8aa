-- The default measurement of energy, on a cool card and just after a heavy load, against a run of 30 s.
local gpu = require "gpulua"
local sides = require "sides"

local LONG_SECONDS, COPIED, N = 30, 1 << 27, 4096

---@param body gpulua.Body
---@return { energy: number, seconds: number }
local function measure_briefly(body)
  local started = gpu.now()
  return { energy = gpu.measure(body, { energy = true }).energy, seconds = gpu.now() - started }
end

---@param _ bench.Options
---@param add bench.Add
return function(_, add)
  local from <close> = gpu.alloc("f64", COPIED):random(1)
  local to <close> = gpu.alloc("f64", COPIED)
  local a <close> = gpu.alloc("f32", { N, N }):random(2)
  local b <close> = gpu.alloc("f32", { N, N }):random(3)
  local c <close> = gpu.alloc("f32", { N, N })
  local copy = gpu.kernel { file = sides.folder .. "/copy.cu", name = "copy" }
  local tiled = gpu.kernel { file = sides.folder .. "/../../kernels/matmul.cu", name = "tiled<128, 64, 16, 8, 4>" }
  local shape = { grid = { N // 64, N // 128 }, block = { 16, 16 } }
  local works = {
    { name = "a copy", body = copy:bind({ threads = COPIED }, to, from, COPIED) },
    { name = "a matrix multiply", body = tiled:bind(shape, c, a, b, N, N, N) },
  }
  local longest = 0
  for _, work in ipairs(works) do
    work.first = measure_briefly(work.body)
  end
  for _, work in ipairs(works) do
    work.long = gpu.measure(work.body, { energy = LONG_SECONDS }).energy
  end
  for _, work in ipairs(works) do
    for i, brief in ipairs { work.first, measure_briefly(work.body) } do
      local name = ("The energy of %s, %s"):format(work.name, i == 1 and "at first" or "after a minute's load")
      add { work = name, against = "30 s of it", unit = "J", ours = brief.energy, theirs = work.long, within = 0.03 }
      longest = math.max(longest, brief.seconds)
    end
    work.body:close()
  end
  add { work = "The longest of those", against = "a limit", unit = "s", ours = longest, theirs = 2, at_most = 1 }
end
