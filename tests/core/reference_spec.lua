local t = require "support"
local test = t.tests(it, pending)

local MEMORIES = { "device", "pinned", "pageable", "managed" }

describe("equals and check", function()
  test("take one value, as fill would store it", function()
    for _, memory in ipairs(MEMORIES) do
      local tenths = t.alloc("f16", 1000, { memory = memory }):fill(0.1)
      assert.equal(tenths, tenths:check(0.1))
      tenths:set({ 0.25 }, 777)
      t.raises(function() tenths:check(0.1) end, "offset 777 (0.25, expected 0.0999755859)", "values that differ: 1")
      assert.is_true(tenths:equals(0.1, { atol = 0.2 }))
    end
    assert.is_false((t.of("i64", { (1 << 62) + 1 }):equals(1 << 62)))
    assert.is_false((t.alloc("f32", 3):equals(0 / 0)))
    assert.is_true(t.alloc("f32", 0):equals(1))
    assert.is_true(t.alloc("f32*", 2):fill(gpu.null):equals(gpu.null))
  end)

  test("take a flat list", function()
    for _, memory in ipairs(MEMORIES) do
      local grid = t.alloc("i16", { 2, 2 }, { memory = memory }):set { 1, 2, 3, -4 }
      grid:check { 1, 2, 3, -4 }
      t.raises(function() grid:check { 1, 2, 5, -4 } end, "offset 2 (3, expected 5)")
      assert.same({ false, "the lengths differ: 4 and 2 elements" }, { grid:equals { 1, 2 } })
      assert.is_false((grid:equals {}))
    end
  end)

  test("take a struct's value, or a list of them", function()
    local pair = gpu.struct { { "a", "u8" }, { "b", "f64" } }
    local pairs_ = t.alloc(pair, 2):fill { a = 1, b = 2 }
    pairs_:check { a = 1, b = 2 }:check(pair { a = 1, b = 2 }):check(pairs_:get())
    t.contains(select(2, pairs_:equals { { a = 1, b = 2 }, { a = 1, b = 3 } }), "offset 1")
    t.contains(select(2, t.alloc("int2", 2):fill { 1, 2 }:equals { 1, 3 }), "offset 0", "values that differ: 2")
  end)

  test("take another floating type with a tolerance, and round neither side", function()
    for _, memory in ipairs(MEMORIES) do
      local narrow, wide = t.of("f16", { 1, 0.1, 2 }), t.of("f64", { 1, 0.1, 2 }, { memory = memory })
      narrow:check(wide, { rtol = 1e-3 })
      wide:check(narrow, { atol = 1e-4 })
      t.contains(select(2, narrow:equals(wide, { rtol = 0 })), "offset 1 (0.0999755859, expected 0.10000000000000001)")
      t.raises(function() narrow:equals(wide) end, "same element type, f16, but has f64", "give rtol or atol")
    end
    t.raises(function() t.of("i32", { 1 }):equals(t.of("f32", { 1 }), { atol = 1 }) end, "same element type")
  end)

  test("find a difference beyond the first chunk of a staged reference of another type", function()
    local count = (64 << 20) // 8 + 10
    local ours, theirs = t.alloc("f16", count):fill(1), t.alloc("f64", count, { memory = "pageable" }):fill(1)
    theirs:set({ 5 }, count - 3)
    t.contains(select(2, ours:equals(theirs, { atol = 1 })), "offset " .. count - 3, "values that differ: 1")
  end, t.on_gpu, "a GPU")

  test("refuse a reference that the type cannot hold", function()
    local bytes = t.of("u8", { 1, 2 })
    t.raises(function() bytes:check(256) end, "the reference must be an integer from 0 to 255")
    t.raises(function() bytes:check { 1, 2.5 } end, "the reference[2] must be an integer")
    t.raises(function() bytes:check { a = 1 } end, "the reference must be a list")
    t.raises(function() bytes:check() end, "the reference must be a buffer, a list or one value, got nil")
    t.raises(function() bytes:check "1" end, "the string '1'")
  end)

  test("take one value in the CUDA back end #slow", function()
    local script = [[local x = gpu.alloc("i32", 9):random(1, { min = 4, max = 4 })
      print(x:equals(4), (x:equals(5)), x:equals(x))
      gpu.context():close()]]
    t.ends(t.run(t.pretending { "-e", script }), 0, "true\tfalse\ttrue")
  end, t.toolkit, "the CUDA Toolkit")

  test("check still finds a write past the end", function()
    local out = t.of("i32", { 0 })
    t.kernel("__global__ void two(int *out) { out[0] = out[1] = 7; }"):launch(t.ONE, out)
    t.raises(function() out:check(7) end, "wrote past the end")
  end)
end)
