local t = require "support"
local test = t.tests(it, pending)

describe("a context", function()
  test("is the same handle however it is reached", function()
    assert.is_true(rawequal(gpu.context(), t.device:context()))
    assert.is_true(rawequal(gpu.context(), t.alloc("u8", 1).context))
    assert.is_true(rawequal(gpu.context().default_stream, gpu.context().default_stream))
  end)

  test("closes what it owns, after its work", function()
    local ctx = t.device:new_context()
    local seen = t.of("i32", { 0 }, { memory = "pinned" })
    local buffer, stream, default = ctx:alloc("i32", 4), ctx:stream(), ctx.default_stream
    local kernel = ctx:kernel { source = t.SPIN, name = "spin" }
    local bound = kernel:bind({ grid = 1, block = 1, stream = stream }, seen, 7, 0.1)
    local event = stream:record()
    bound()
    ctx:close()
    ctx:close()
    assert.equal(7, seen:at(0))
    t.raises(function() buffer:get() end, "the buffer is closed, with its context")
    t.raises(function() stream:sync() end, "the stream is closed")
    t.raises(function() default:sync() end, "the stream is closed")
    t.raises(function() event:done() end, "the event is closed")
    t.raises(function() kernel:launch(t.ONE) end, "the kernel is closed")
    t.raises(function() bound() end, "the bound launch is closed")
    t.raises(function() ctx:alloc("u8", 1) end, "the context is closed")
    t.contains(buffer, "(closed)")
    assert.equal(0, t.count_handles("context"))
  end)

  test("outlives its handle while something that it owns is in use", function()
    local buffer = t.device:new_context():alloc("i32", 2):fill(5)
    local stream = buffer.context.default_stream
    collectgarbage()
    assert.same({ 5, 5 }, buffer:get())
    buffer:close()
    collectgarbage()
    stream:sync()
    stream.context:close()
  end)

  test("keeps memory that another context's bound launch needs", function()
    local other = t.device:new_context()
    local bound =
      t.own(t.kernel(t.SPIN, { name = "spin" }):bind(t.ONE, other:alloc("i32", 1, { memory = "pinned" }), 1, 0))
    other:close()
    bound()
    gpu.sync()
    assert.equal(1, t.count_handles("context"))
    bound:close()
    assert.equal(0, t.count_handles("context"))
  end)

  test("that is primary is made anew after it is closed", function()
    local old = gpu.context()
    old:close()
    assert.is_false(rawequal(old, gpu.context()))
    assert.equal(3, t.alloc("i32", 1):fill(3):at(0))
  end)

  test("reports a kernel's fault, again and again, and fails the run", function()
    local result = t.run {
      "-e",
      [[
      gpu.kernel { source = "__global__ void k(int *p) { *p = 1; }" }:launch({ grid = 1, block = 1 }, gpu.null)
      print(select(2, pcall(gpu.sync)))
      gpu.alloc("u8", 1)]],
    }
    t.ends(result, 1, "(command line):3:", "context is lost")
    t.contains(result.out, "CUDA_ERROR_ILLEGAL_ADDRESS")
  end, t.on_gpu, "a GPU")

  test("the suite's own check notices a handle left open", function()
    local forgotten = gpu.stream()
    assert.same({ "stream" }, t.leftovers())
    forgotten:close()
  end)
end)
