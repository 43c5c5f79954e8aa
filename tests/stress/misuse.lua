-- Calls every public function at random, with right, nearly right and wrong arguments. It fails on a crash, a leak,
-- or an error that is not a clear one of gpulua's. What the calls print goes to stdout, and the findings to stderr.
local Caller = require "caller"
local Stock = require "stock"
local lfs = require "lfs"
local native = require "gpulua.native"

local opt = gpu.options {
  { "seed", default = 1 },
  { "calls", default = 10000 },
  { "workers", default = 0, help = "threads that make the calls, on the same objects; such a run cannot be replayed" },
  { "verbose", default = false, help = "print each call before it is made" },
}

local function say(format, ...) io.stderr:write(format:format(...) .. "\n") end

local log = opt.verbose and function(text) say("%s", text) end or nil


local on_host = gpu.device().kind == "host"
local uncounted = next(gpu.counters({ "dram__bytes_read.sum" }, { optional = true }).missing)

local _, unbuilt = pcall(function() gpu.host_function { source = Stock.HOST_SOURCE, name = "twice" }:close() end)
local lacks_nvcc = unbuilt and unbuilt:find("cannot find nvcc")

-- These cannot succeed here: by their nature, or for want of a device or a tool.
local function is_hopeless(name)
  return name:find " assign$" or name == "gpu.options" or name == "gpu.skip" or name == "kernel:sass"
    or name == "gpu.recording" -- which tests/record/format_spec.lua gives odd input
    or name == "device index" or name == "context index" or name == "struct type index"
    or on_host and (name:find "tensor.map" or name:find "texture" or name:find "surface" or name == "stream.handle")
    or lacks_nvcc and (name:find "host.function" or name:find "^bound call")
    or uncounted and not on_host and (name == "device:counters" or name == "gpu.explain")
    or not native.toolkit and (name:find "^gpu.chip" or name == "gpu.compile")
end

-- Shows that each function's arguments are good enough to get past its checks.
local function call_each(caller)
  caller.gentle = true
  for _, call in ipairs(caller.calls) do
    for _ = 1, is_hopeless(call.name) and 1 or call.weight < 1 and 10 or 200 do
      if call.name == "counter session:stop" then
        pcall(function() caller.stock:get("counter session"):start() end)
      end
      if caller:attempt(call, 0) then
        break
      end
    end
    if call.successes == 0 and not is_hopeless(call.name) then
      error(("%s never succeeded: %s"):format(call.name, caller.last_error))
    end
  end
  caller.gentle = false
end

local function run(seed, count, shared)
  math.randomseed(seed)
  local caller, successes = Caller.new(shared, log), 0
  if not shared then
    call_each(caller)
  end
  while caller.made < count and #caller.faults < 20 do
    caller:step()
  end
  for _, call in ipairs(caller.calls) do
    successes = successes + call.successes
  end
  for _, ctx in ipairs(shared and {} or caller.stock.contexts) do
    ctx:close()
  end
  return { made = caller.made, successes = successes, faults = caller.faults, contexts = caller.stock.contexts }
end

-- Each round has new things to share, since the workers soon close them.
local function run_workers()
  local ROUND, all = 250, {}
  math.randomseed(opt.seed)
  for round = 1, math.max(1, opt.calls // (ROUND * opt.workers)) do
    local stock, shared, seed = Stock.new(), {}, opt.seed << 32 | round << 12
    stock:choose_context()
    for _, kind in ipairs(stock.kinds) do
      shared[#shared + 1] = not is_hopeless(kind) and stock:get(kind) or nil
    end
    local function work(j) return run(seed + j, ROUND, shared) end
    for _, found in ipairs(gpu.parallel_for(1, opt.workers, work, { workers = opt.workers })) do
      for _, ctx in ipairs(found.contexts) do
        ctx:close()
      end
      all[#all + 1] = found
    end
  end
  return all
end

local scratch, started = io.popen("mktemp -d"):read "l", gpu.now()
assert(lfs.chdir(scratch))
local _ <close> = setmetatable({}, { __close = function() os.execute(("rm -rf '%s'"):format(scratch)) end })
assert(io.open("k.cu", "w")):write(Stock.SOURCE):close()
gpu.alloc("f32", 4):save_npy("a.npy"):close()

local made, successes, faults = 0, 0, 0
for _, found in ipairs(opt.workers > 0 and run_workers() or { run(opt.seed, opt.calls) }) do
  made, successes, faults = made + found.made, successes + found.successes, faults + #found.faults
  for _, fault in ipairs(found.faults) do
    say("unclear: %s", fault)
  end
end
gpu.context():close()
gpu.device("host"):context():close()
collectgarbage()
collectgarbage()
native.sync_all()
local left = native.release()
for _, handle in ipairs(gpu.handles()) do
  say("leaked: %s", handle.type)
end
local summary = "seed %d: %d calls, of which %d succeeded, in %.0f s; %d unclear errors, %d objects left"
say(summary, opt.seed, made, successes, gpu.now() - started, faults, left)
assert(faults == 0 and left == 0, "the run has failed")
