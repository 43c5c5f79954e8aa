-- buffer:assign, :to and :sum on 1 GiB, against the STREAM kernel that moves data in the same way. `assign` and `sum`
-- are timed as whole calls, by the host's clock. `to` is captured first, which leaves out its allocation.
local gpu = require "gpulua"
local programs = require "programs"

local SIZE, SHARE = 1 << 30, 0.85

---@return bench.Rates
local function stream_rates()
  local rates = {}
  for _, row in ipairs(programs.rows_of(programs.gpulua("experiments/bandwidth.lua", "--size", SIZE))) do
    if row.sweep == "bandwidth" then
      rates[row.point.kernel] = math.max(rates[row.point.kernel] or 0, row.values.bandwidth)
    end
  end
  return rates
end

---@param call function
---@return number seconds
local function time_of(call)
  return gpu.measure(call, { timer = "wall", cache = "warm", reset = false }).median
end

---@return number bandwidth
local function assign()
  local y <close> = gpu.alloc("f32", SIZE // 4)
  local a <close> = gpu.alloc("f32", #y):fill(2)
  local x <close> = gpu.alloc("f32", #y):fill(3)
  local seconds = time_of(function()
    y:assign("a[i] * x[i] + b", { a = a, x = x, b = 0.5 })
  end)
  y:check(6.5)
  return 3 * SIZE / seconds
end

---@param element string
---@return number bandwidth
local function convert(element)
  local from <close> = gpu.alloc("f32", SIZE // 4):fill(3)
  local to ---@type gpulua.Buffer
  local graph <close> = gpu.capture(function()
    to = from:to(element)
  end)
  local bandwidth = gpu.measure(graph, { bytes = SIZE + to.bytes, reset = false }).bandwidth
  to:check(3):close()
  return bandwidth --[[@as number]]
end

---@return number bandwidth
local function sum()
  local threes <close> = gpu.alloc("f32", SIZE // 4):fill(3)
  return SIZE / time_of(function()
    assert(threes:sum() == 3 * #threes, "the sum is wrong")
  end)
end

---@type { [1]: string, [2]: string, [3]: function, [4]: string? }[]
local WORKS = {
  { "`assign` of a[i] * x[i] + b", "triad", assign },
  { "`to` from f32 to f16", "copy", convert, "f16" },
  { "`to` from f32 to f64", "copy", convert, "f64" },
  { "`sum` of f32", "dot", sum },
}

---@param _ bench.Options
---@param add bench.Add
return function(_, add)
  local theirs = stream_rates()
  for _, work in ipairs(WORKS) do
    add({ work = work[1], against = "STREAM " .. work[2], unit = "B/s", at_least = SHARE }, function(score)
      score.ours, score.theirs = work[3](work[4]), theirs[work[2]]
    end)
  end
end
