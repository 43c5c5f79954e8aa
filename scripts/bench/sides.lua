-- What the benchmarks share: the C side, and taking turns with it.
local gpu = require "gpulua"
local median_of = require "gpulua.util.median"
local programs = require "programs"

local sides = {}

sides.folder = arg[0]:match("^(.*)/") or "."
sides.build = sides.folder .. "/../../build"
package.cpath = sides.build .. "/bench/?.so;" .. package.cpath

sides.TOUCH = sides.folder .. "/touch.cu"
sides.BATCH = 500 -- fewer launches than the driver queues, so that none waits for the GPU

---@param file string
---@return string
function sides.cubin(file)
  return gpu.compile { file = file, arch = gpu.device().arch }.cubin
end

---@param file string? touch.cu by default
---@param kernel string?
---@return table module baseline.c, ready to launch that kernel
function sides.baseline(file, kernel)
  local baseline = require "baseline"
  baseline.prepare(sides.cubin(file or sides.TOUCH), kernel or "touch")
  return baseline
end

---Asks another process, so that this one makes no context and starts no CUPTI.
---@param quantity string such as "dram_read_bytes"
---@return string metric this chip's for it, as ncu and CUPTI spell it
function sides.metric_of(quantity)
  local script = ("print(gpu.counters { %q }.formulas.%s)"):format(quantity, quantity)
  local printed = programs.run(programs.gpulua("-e", script))
  return (assert(printed:match("^cuda:::([%w_.]+)\n$"), ("%s is no single metric here: %s"):format(quantity, printed)))
end

---@param folder string
---@return string path of launch_loop.cu, built there
function sides.launch_loop(folder)
  local path = folder .. "/launch_loop"
  programs.run { "nvcc", "-g", "-O2", "-arch=native", sides.folder .. "/launch_loop.cu", "-o", path }
  return path
end

---Profiles that many empty launches, and checks that the table has each, with its line.
---@param loop string
---@param launches integer
---@return string printed
function sides.profile_loop(loop, launches)
  local printed, warm_up = programs.run { arg[-1], "profile", loop, launches, 0 }, 100
  assert(printed:find((" %d [^\n]* launch_loop.cu:%%d+ +empty\n"):format(launches + warm_up)), printed)
  return printed
end

---@param samples number[]
---@return number
function sides.median(samples)
  table.sort(samples)
  return median_of(samples)
end

---Each side runs once unmeasured, and then they take turns in a rotating order.
---@param turns integer
---@param each (fun(): number)[]
---@return number ... the median of each side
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
  for side = 1, #each do
    samples[side] = sides.median(samples[side])
  end
  return table.unpack(samples)
end

---@return number bytes
function sides.peak_memory()
  local file <close> = assert(io.open("/proc/self/status"))
  return 1024 * tonumber(file:read("a"):match("VmHWM:%s*(%d+)"))
end

---Runs a sweep's script in each turn.
---@param turns integer
---@param words string[] the command
---@param name_of fun(point: table): string
---@return number seconds the median of the runs
---@return table<string, number[]> medians each point's, from every run, by its name
function sides.sweep(turns, words, name_of)
  local found = {}
  local median = sides.take_turns(turns, {
    function()
      local rows, seconds = programs.rows_of(words)
      for _, row in ipairs(rows) do
        local name = name_of(row.point)
        found[name] = found[name] or {}
        table.insert(found[name], row.values.median)
      end
      return seconds
    end,
  })
  return median, found
end

return sides
