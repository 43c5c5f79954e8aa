local t = require "support"
local test = t.tests(it, pending)

local function total(values)
  local sum = 0
  for _, value in ipairs(values) do
    sum = sum + value
  end
  return sum
end

describe("sum, min and max #slow", function()
  test("count every element once and no other, at any length and alignment", function()
    local whole = t.alloc("i32", 13000):random(1, { min = 1 })
    for _, count in ipairs { 1, 3, 4, 1023, 4095, 4096, 4097, 12290 } do
      for shift = 0, 1 do
        local part = t.own(whole:slice(shift, count))
        local values = part:get()
        table.sort(values)
        assert.same({ total(values), values[1], values[count] }, { part:sum(), part:min(), part:max() })
      end
    end
  end)

  test("sum in 64 bits or in double", function()
    assert.equal(-128 * 70000, t.alloc("i8", 70000):fill(-128):sum())
    assert.equal(0xFFFFFFFF * 5000, t.alloc("u32", 5000):fill(0xFFFFFFFF):sum())
    assert.equal(math.mininteger, t.of("i64", { math.maxinteger, 1 }):sum())
    assert.equal(2 ^ 30 + 8999, t.alloc("f32", 9000):fill(1):set { 2 ^ 30 }:sum())
    assert.equal(65504 * 9000, t.alloc("f16", 9000):fill(65504):sum())
    assert.same({ "integer", "float" }, { math.type(t.alloc("u8", 0):sum()), math.type(t.alloc("f32", 0):sum()) })
  end)

  test("order large unsigned numbers, and negative floats", function()
    assert.equal(-1, t.of("u64", { 5, -1, 7 }):max())
    assert.equal(-2, t.alloc("f32", 9000):fill(-math.huge):set({ -2 }, 4321):max())
  end)

  test("give NaN if an element is one", function()
    for _, offset in ipairs { 0, 1, 4097, 8999 } do
      local floats = t.alloc("f32", 9000):fill(1):set({ 0 / 0 }, offset)
      for _, found in ipairs { floats:sum(), floats:min(), floats:max() } do
        assert.is_true(found ~= found)
      end
    end
  end)

  test("give the same bits on every device, in every memory and at every address", function()
    local normal = { distribution = "normal" }
    for _, count in ipairs { 5001, 9e6 } do -- in the second, some blocks take several tiles
      local expected = t.own(gpu.device("host"):context():alloc("f64", count)):random(1, normal)
      local shifted = t.own(t.alloc("f64", count + 1):slice(1)):copy_from(expected)
      assert.equal(expected:sum(), shifted:sum())
      for _, memory in ipairs(count < 1e4 and { "pinned", "pageable", "managed" } or { "device" }) do
        assert.equal(expected:sum(), t.alloc("f64", count, { memory = memory }):copy_from(expected):sum())
      end
      assert.near(total(shifted:get(0, 5001)), t.own(shifted:slice(0, 5001)):sum(), 1e-9)
      assert.equal(count, shifted:fill(1):sum())
    end
  end)

  test("wait only for their stream, work in a measured body, and cannot be captured", function()
    local held, own, ones = t.own(gpu.stream()), t.own(gpu.stream()), t.alloc("i32", 99):fill(1)
    assert.equal(99, ones:sum())
    local release = t.hold(held)
    assert.equal(198, ones:fill(2, { stream = own }):sum { stream = own })
    assert.is_true(release())
    local found
    assert.is_nil(gpu.measure(function() found = ones:sum() end, { samples = 3, cache = "warm" }).restored)
    assert.equal(198, found)
    t.raises(function() gpu.capture(function() ones:sum() end) end, "capture")
  end)

  test("are one entry each in a profile, as assign and to are", function()
    local script = [[local x = gpu.alloc("i32", 9, { name = "x" }):assign("i") x:to("f64", { name = "y" }) x:sum()]]
    local result = t.run { "--profile", "-e", script }
    t.contains(t.ends(result, 0).out .. result.err, "assign x", "convert y", "reduce x")
  end)

  test("refuse what has no answer", function()
    t.raises(function() t.alloc("f32", 0):min() end, "an empty buffer has no min")
    t.raises(function() t.alloc("float2", 1):sum() end, "must have numbers as its elements")
    t.raises(function() t.alloc("f32", 1):max { axis = 1 } end, "axis")
  end)

  test("reach past 2^32 elements, as assign does", function()
    local count = (1 << 32) + 5
    local bytes = t.alloc("u8", count):assign("1 + (i >> 32)")
    assert.same({ count + 5, 2 }, { bytes:sum(), bytes:max() })
  end, t.on_gpu and t.device.memory > 20 << 30, "a GPU with 20 GiB")
end)
