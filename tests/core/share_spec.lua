local t = require "support"
local test = t.tests(it, pending)

local HOPPER = t.device.compute_capability == "9.0"
local KERNELS = t.root .. "/tests/fixtures/launches.cu"

local function share(count) return t.own(t.device:new_context { sm_count = count }) end

local function marker(context) return context:kernel { file = KERNELS, name = "mark_multiprocessors" } end

local function on_hopper(name, body) test(name .. " #slow", body, HOPPER, "a Hopper GPU") end

-- Once a process has loaded a module with child launches, as other specs do, Hopper's shares get two more SMs.
local function in_new_process(code)
  local prelude = [[package.path = %q .. "/tests/?.lua;" .. package.path
    local t, assert = require "support", require "luassert"
    local function share(count) return t.device:new_context { sm_count = count } end
    local function marker(context) return context:kernel { file = %q, name = "mark_multiprocessors" } end
    %s
    t.remove_scratch()]]
  t.ends(t.run { "-e", prelude:format(t.root, KERNELS, code) }, 0)
end

describe("a context with a share of the multiprocessors", function()
  on_hopper("runs all its work on those, and apart from another's", function()
    in_new_process [[
      local taken = {}
      for _, context in ipairs { share(9), share(8), share(t.device.sm_count - 1) } do
        local seen = context:alloc("i32", 1024)
        local run = marker(context):bind({ grid = 4000, block = 256 }, seen)
        for form, body in require "launch_forms"(run) do
          seen:fill(0)
          gpu.parallel_for(1, 2, function() body() end, { workers = 2 })
          for id, marked in ipairs(seen:get()) do
            if marked == 1 and context.sm_count <= 16 then
              assert.equal(taken[id] or context, context, form)
              taken[id] = context
            end
          end
          assert.equal(context.sm_count, seen:sum())
        end
      end
      assert.same({ 16, t.device.sm_count }, { share(9).sm_count, gpu.context().sm_count })]]
  end)

  on_hopper("is measured with the count that the driver really used, which child launches raise", function()
    in_new_process [[
      local function count_used(context)
        local seen = context:alloc("i32", 1024)
        local run = marker(context):bind({ grid = 640, block = 256 }, seen)
        for _, options in ipairs { {}, { timer = "kernel" }, { timer = "wall" }, { replay = "graph", batch = 2 } } do
          seen:fill(0)
          local result = gpu.measure(run, options)
          assert.equal(seen:sum(), result.sm_count)
          assert.equal(result.sm_count > context.sm_count, t.warning(result, "multiprocessors") ~= nil)
        end
        local found = gpu.explain(run, { quiet = true })
        assert.equal(80 / seen:sum(), found.occupancy.waves)
        return seen:sum()
      end
      local early = share(8)
      assert.equal(8, count_used(early))
      local source = "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }"
      local parent <close> = gpu.kernel { source = source, name = "parent" }
      parent:launch(t.ONE)
      assert.same({ 10, 18 }, { count_used(early), count_used(share(16)) })]]
  end)

  on_hopper("checks cooperative launches, measures and explains by that share, and refuses counters", function()
    local context = share(8)
    local mark, seen = marker(context), context:alloc("i32", 1024):fill(0)
    local blocks = 8 * select(2, mark:occupancy(256))
    mark:launch({ grid = blocks, block = 256, cooperative = true }, seen)
    t.raises(function() mark:bind({ grid = blocks + 1, block = 256, cooperative = true }, seen) end, blocks .. " of")
    local run = mark:bind({ grid = 10 * blocks, block = 256 }, seen)
    for _, options in ipairs { {}, { timer = "kernel" }, { replay = "graph", batch = 2 } } do
      options.samples = 3
      local result = gpu.measure(run, options)
      assert.is_true(result.min > 190e-6 * 8 / result.sm_count)
    end
    local found = gpu.explain(run, { quiet = true })
    assert.equal(10 * 8 / found.sm_count, found.occupancy.waves)
    t.contains(found, "made with sm_count")
    t.raises(function() context:counters { "dram_read_bytes" } end, "made with sm_count")
    assert.equal("device", context:module({ source = "__device__ int g;" }):global("g").memory)
  end)

  on_hopper("is not measured while another share is busy, unless that is accepted", function()
    local near, far = share(8), share(8)
    local run = t.busy(1e-5, near)
    local flag, opened = far:alloc("i32", 1, { memory = "pinned" }):fill(0), far:alloc("i32", 1)
    local open = near:kernel({ source = t.SPIN, name = "spin" }):bind(t.ONE, flag, 1, 0)
    local options = { samples = 3, cache = "warm", reset = false }
    assert.is_nil(gpu.measure(run, options).shared)
    far:kernel({ source = t.SPIN, name = "gate" }):launch(t.ONE, flag, opened)
    t.raises(function() gpu.measure(run, options) end, "another context")
    options.shared = true
    assert.is_true(gpu.measure(run, options).shared)
    open()
    assert.equal(1, opened:at(0))
  end)

  on_hopper("can be made after a process's first count", function()
    local code = [[
      gpu.counters({ "dram_read_bytes" }, { optional = true }):close()
      print(gpu.device():new_context { sm_count = 8 })]]
    t.ends(t.run { "-e", code }, 0, "with 8 multiprocessors")
  end)

  test("takes the groups that the fewest others have, and gives them back #slow", function()
    local code = [[
      local function groups(count)
        local context = gpu.device():new_context { sm_count = count }
        local out = context:alloc("u64", 1)
        context:kernel({ source = 'extern "C" __global__ void groups(void *) {}' }):launch({ threads = 1 }, out)
        io.write(out:at(0), "/", context.sm_count, " ")
        return context
      end
      local first, second, third = groups(9), groups(1), groups(16)
      first:close()
      local fourth, large = groups(8), groups(33)
      print(pcall(large.counters, large, { "dram__bytes_read.sum" }))
      for _, context in ipairs { second, third, fourth, large } do
        context:close()
      end]]
    local result = t.run(t.pretending { "-e", code, env = { DRIVER_REPORTS = 1 } })
    t.ends(result, 0, "3/16 4/8 9/16 2/8 0/40 false", "made with sm_count", "0 bytes and 0 contexts at exit")
  end, t.toolkit, "the CUDA Toolkit")

  test("is named in a measurement, in its table and by compare #slow", function()
    local code = [[
      local context = os.getenv("SHARE") and gpu.device():new_context { sm_count = 7 } or gpu.context()
      local run = context:kernel({ source = "__global__ void k() {}" }):bind { threads = 1 }
      local options = { samples = 3, cache = "warm", timer = "wall", shared = true }
      local result = gpu.measure(run, options)
      print(result, gpu.compare({ { "a", run } }, options), result.sm_count)
      gpu.emit("e", {}, result)
      if context ~= gpu.context() then context:close() end]]
    local folder = t.folder { ["s.lua"] = code }
    local function run(out, env) return t.run(t.pretending { "s.lua", "--out", out, folder = folder, env = env }) end
    local whole = t.ends(run("whole.jsonl"), 0, " on cuda:0; ", "comparison on cuda:0")
    assert.is_nil(whole.out:find("sm_count"))
    local place = " on 8 multiprocessors of cuda:0"
    t.ends(run("share.jsonl", { SHARE = 1 }), 0, place .. "; ", "comparison" .. place, "sm_count")
    assert.equal(8, t.records(folder .. "/share.jsonl", "row")[1].values.sm_count)
    local compared = t.run { "compare", "whole.jsonl", "share.jsonl", folder = folder }
    t.contains(compared.err, "sm_count: all in OLD, 8 in NEW")
  end, t.toolkit, "the CUDA Toolkit")

  test("is named by the multiprocessors that its kernels are seen on, if those are more than it was granted #slow",
    function()
      local code = [[
        local context <close> = gpu.device():new_context { sm_count = 8 }
        local run = context:kernel({ source = "__global__ void k() {}" }):bind { threads = 1 }
        local result = gpu.measure(run, { samples = 6, cache = "warm", timer = "wall", shared = true })
        print(context.sm_count, result.sm_count, table.concat(result.warnings):match "multiprocessors: [^,]*")]]
      local function seen_on(count)
        return t.ends(t.run(t.pretending { "-e", code, env = { DRIVER_PROBED_SMS = count } }), 0).out
      end
      assert.equal("8\t8\tnil\n", seen_on(8))
      assert.equal("8\t8\tnil\n", seen_on(6))
      assert.equal("8\t10\tmultiprocessors: the driver ran the work on 10\n", seen_on(10))
      assert.equal("8\tnil\tmultiprocessors: the driver ran the work on 1024\n", seen_on(1024)) -- all
    end, t.toolkit, "the CUDA Toolkit")

  test("needs a GPU, and a count that it has", function()
    t.raises(function() gpu.device("host"):new_context { sm_count = 1 } end, "sm_count needs a CUDA device")
    t.raises(function() t.device:new_context { sm_count = 0 } end, "sm_count must be")
    t.raises(function() t.device:new_context { sm_count = t.device.sm_count + 1 } end, "sm_count")
    t.raises(function() t.device:new_context { sms = 1 } end, "unknown option 'sms'")
  end)
end)
