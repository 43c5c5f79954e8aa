local t = require "support"
local test = t.tests(it, pending)

local EMPTY = "__global__ void k() {}"

describe("a launch's configuration", function()
  test("takes integers, whole floats and lists in any mix", function()
    local kernel, stream = t.kernel(EMPTY), t.own(gpu.stream())
    for configuration, extents in pairs {
      [{ grid = 3, block = 2 ^ 5, shared = 0, stream = stream, cooperative = false }] = "grid 3x1x1, block 32x1x1",
      [{ grid = { 2, 3 }, block = 8 }] = "grid 2x3x1, block 8x1x1",
      [{ threads = 2 ^ 10 + 1 }] = "grid 5x1x1, block 256x1x1",
      [{ threads = 9, block = { 4, 2 } }] = "grid 3x1x1, block 4x2x1",
    } do
      t.contains(t.own(kernel:bind(configuration)), extents)
    end
  end)

  test("is read again at each launch", function()
    local kernel, count = t.kernel("__global__ void k(int *n) { atomicAdd(n, 1); }"), t.of("i32", { 0 })
    local configuration = { grid = 1, block = 2 }
    kernel:launch(configuration, count)
    configuration.grid, configuration.threads = nil, 10
    kernel:launch(configuration, count)
    assert.equal(12, count:at(0))
    configuration.blocks = 1
    t.raises(function() kernel:launch(configuration, count) end, "unknown option 'blocks'")
  end)

  test("with several faults names an unknown key first, and then the values in a fixed order", function()
    local kernel = t.kernel(EMPTY)
    local wrong = { grid = "1", block = 0, threads = 0.5, shared = -1, stream = 1, cluster = {}, cooperative = 1, 7 }
    for _, case in ipairs {
      { 1, nil, "options must have names, but one has the key 1" },
      { "grid", 1, "grid must be an integer of at least 1, got the string '1'" },
      { "block", 1, "block must be an integer of at least 1, got 0" },
      { "threads", 1, "threads must be an integer of at least 1, got 0.5" },
      { "shared", 0, "shared must be an integer of at least 0, got -1" },
      { "stream", gpu.context().default_stream, "stream must be a stream, got 1" },
      { "cluster", 1, "cluster must be a number or { x, y, z }, got an empty table" },
      { "cooperative", false, "cooperative must be true or false, got 1" },
      { "threads", nil, "either grid or threads, not both" },
    } do
      t.raises(function() kernel:launch(wrong) end, case[3])
      wrong[case[1]] = case[2]
    end
  end)

  test("cannot have a closed stream", function()
    local kernel, stream = t.kernel(EMPTY), gpu.stream()
    stream:close()
    t.raises(function() kernel:launch { threads = 1, stream = stream } end, "the stream is closed")
    t.raises(function() kernel:bind { threads = 1, stream = stream } end, "the stream is closed")
  end)
end)
