-- Fails unless host and device memory stay flat over many launches and many streams, with no wait among them.
local native = require "gpulua.native"

package.cpath = native.root .. "/build/tests/?.so;" .. package.cpath
local probe = require "probe"

local opt = gpu.options {
  { "launches", default = 10000000, min = 1000 },
  { "streams", default = 100000, min = 100 },
  { "leak", default = 0, type = "bytes", help = "memory to leak in each phase, to see the check fail" },
}

local MiB = 1 << 20
local ctx = gpu.context()
-- What may be there at the end that was not after the warm-up. A driver keeps about 0.5 MiB for each stream of the most
-- that there have been at once. That is some 256 here, as closed ones are released in batches, so a warm-up has more.
local on_gpu, MIN_WARM_UP = ctx.device.kind == "cuda", 1000
local slack = { heap = on_gpu and 8 * MiB or MiB // 2, device = on_gpu and 32 * MiB or MiB // 2 }
-- Work that is queued, and garbage, take up to this much at any time.
local IN_FLIGHT = 96 * MiB

local count = ctx:alloc("u64", 1):fill(0)
local tick = ctx:kernel { file = "kernels/timing.cu", name = "tick" }
local one = { grid = 1, block = 1 }
local run, side = tick:bind(one, count), ctx:stream()
local graph = ctx:capture(run)

local function on_new_stream(use)
  return function()
    local stream = ctx:stream()
    run(stream)
    use(stream)
  end
end

-- Each step launches once.
local phases = {
  { "bound launches", opt.launches * 0.45, run },
  { "checked launches", opt.launches * 0.4, function() tick:launch(one, count) end },
  { "launches of slices", opt.launches * 0.1, function() tick:launch(one, count:slice()) end },
  { "graph launches", opt.launches * 0.05, graph },
  { "closed streams", opt.streams * 0.5, on_new_stream(function(stream) stream:close() end) },
  { "dropped streams", opt.streams * 0.5, on_new_stream(function(stream) side:wait(stream:record()) end) },
}

local function settled()
  for _ = 1, 2 do
    collectgarbage()
    ctx:sync()
  end
  return { heap = probe.heap(), device = -ctx.free_memory, objects = native.release() }
end

local launched, leaked, flat = 0, {}, true

local function take_steps(steps, step)
  for _ = 1, steps do
    step()
  end
  launched = launched + steps
end

for _, phase in ipairs(phases) do
  local name, part, step = phase[1], math.ceil(phase[2] / 20), phase[3]
  take_steps(math.max(2 * part, MIN_WARM_UP), step)
  local before, peak, started = settled(), 0, gpu.now()
  for _ = 1, 20 do
    take_steps(part, step)
    peak = math.max(peak, probe.heap() - before.heap)
  end
  leaked[#leaked + 1] = opt.leak > 0 and ctx:alloc("u8", opt.leak) or nil
  local after = settled()
  local heap, device, objects = after.heap - before.heap, after.device - before.device, after.objects - before.objects
  local excesses = { heap = heap - slack.heap, peak = peak - IN_FLIGHT, device = device - slack.device }
  excesses.objects = objects
  local grown = {}
  for what, excess in pairs(excesses) do
    grown[#grown + 1] = excess > 0 and what or nil
  end
  table.sort(grown)
  local format = "%8d %-18s %5.1f s   heap %+9d B (peak %+10d)   device %+9d B   objects %+d   %s"
  local verdict = grown[1] and "GREW: " .. table.concat(grown, ", ") or "flat"
  print(format:format(20 * part, name, gpu.now() - started, heap, peak, device, objects, verdict))
  flat = flat and not grown[1]
end
assert(count:at(0) == launched, "some launches did not run")
assert(flat, "memory has grown")
