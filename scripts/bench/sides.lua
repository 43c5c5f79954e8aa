-- What the benchmarks share: the C side, turns, and processes of their own.
local gpu = require "gpulua"

local sides = {}

sides.build = (arg[0]:match("^(.*)/") or ".") .. "/../../build"

sides.SOURCE = [[
extern "C" __global__ void touch(double *a, const double *b, const double *c, int n) {
  if (threadIdx.x < n) a[threadIdx.x] = b[threadIdx.x] + c[threadIdx.x];
}]]
sides.BATCH = 500 -- fewer launches than the driver queues, so that none waits for the GPU

---@return table module baseline.c
function sides.baseline()
  package.cpath = sides.build .. "/bench/?.so;" .. package.cpath
  return (require "baseline")
end

---@param samples number[]
---@return number
function sides.median(samples)
  table.sort(samples)
  return (samples[(#samples + 1) // 2] + samples[#samples // 2 + 1]) / 2
end

---@param turns integer
---@param each (fun(): number)[]
---@return number[][] samples by side
function sides.take_turns(turns, each)
  local samples = {}
  for side = 1, #each do
    samples[side] = {}
    each[side]()
  end
  for turn = 1, turns do
    for i = 1, #each do
      local side = (turn + i) % #each + 1
      samples[side][turn] = each[side]()
    end
  end
  return samples
end

---@return number bytes
function sides.peak_memory()
  local file <close> = assert(io.open("/proc/self/status"))
  return 1024 * tonumber(file:read("a"):match("VmHWM:%s*(%d+)"))
end

---@param ... string gpulua's arguments
---@return string what it printed
function sides.run(...)
  local words = { arg[-1], "--device", gpu.device().id, ... }
  for i, word in ipairs(words) do
    words[i] = "'" .. word:gsub("'", "'\\''") .. "'"
  end
  local pipe = assert(io.popen(table.concat(words, " ")))
  local printed = pipe:read("a")
  assert(pipe:close(), printed)
  return printed
end

---Runs the benchmark again, for one part of its work.
---@param part string
---@param ... string more arguments
---@return number[] figures on the first line that it printed
function sides.figures_of(part, ...)
  local figures = {}
  for word in sides.run(arg[0], "--part", part, ...):match("[^\n]*"):gmatch("%S+") do
    figures[#figures + 1] = tonumber(word)
  end
  return figures
end

return sides
