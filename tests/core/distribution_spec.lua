local t = require "support"
local test = t.tests(it, pending)

local FLOATS = { "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64" }
local TYPES = { "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", table.unpack(FLOATS) }

local function drawn(element, count, options, seed)
  local buffer <close> = gpu.alloc(element, count)
  return buffer:random(seed or 1, options):get()
end

local function sorted(values)
  table.sort(values)
  return values
end

-- Pearson's test, with a bound of 5 standard deviations. `weights` has an entry for every bin that may occur.
local function assert_fits(values, weights, bin_of)
  local counts, total, statistic, bins = {}, 0, 0, 0
  for _, value in ipairs(values) do
    local bin = bin_of and bin_of(value) or value
    counts[bin] = (weights[bin] and (counts[bin] or 0) or error("unexpected: " .. bin)) + 1
  end
  for _, weight in pairs(weights) do
    total, bins = total + weight, bins + 1
  end
  for bin, weight in pairs(weights) do
    local expected = #values * weight / total
    statistic = statistic + ((counts[bin] or 0) - expected) ^ 2 / expected
  end
  assert.is_true(statistic < bins + 5 * math.sqrt(2 * bins) + 5, ("%g in %d bins"):format(statistic, bins))
end

local function weights_of(first, last, weight)
  local weights = {}
  for bin = first, last do
    weights[bin] = weight and weight(bin) or 1
  end
  return weights
end

describe("a uniform distribution", function()
  test("of integers includes both ends, with no bias", function()
    assert_fits(drawn("i8", 40000, { min = -100, max = 70 }), weights_of(-100, 70))
    assert_fits(drawn("u16", 4000, { distribution = "uniform", max = 4 }), weights_of(0, 4))
    assert.same({ 7, 7 }, drawn("i32", 2, { min = 7, max = 7 }))
    -- A remainder of 64 random bits would give the first third twice as often as each other.
    assert_fits(drawn("u64", 9000, { max = (3 << 62) - 1 }), weights_of(0, 2), function(x) return x >> 62 end)
  end)

  test("reaches the ends of the 64-bit ranges", function()
    local low, high = math.mininteger, math.maxinteger
    assert_fits(drawn("i64", 900, { min = high - 2 }), weights_of(0, 2), function(x) return high - x end)
    assert_fits(drawn("i64", 900, { max = low + 2 }), weights_of(0, 2), function(x) return x - low end)
    assert_fits(drawn("u64", 900, { min = -3 }), weights_of(-3, -1))
    assert_fits(drawn("i64", 9000, { min = low + 1 }), weights_of(0, 15), function(x) return x >> 60 end)
  end)

  test("of floats stays in [min, max) after rounding", function()
    assert_fits(drawn("f32", 20000, { min = -3, max = 17 }), weights_of(-3, 16), math.floor)
    assert_fits(drawn("f64", 9000, { min = -1.6e308, max = 1.6e308 }), weights_of(-4, 3), function(x)
      return math.floor(x / 0.4e308)
    end)
    for _, element in ipairs(FLOATS) do
      local values = sorted(drawn(element, 5000, { min = 0.7, max = 3 }))
      assert.is_true(values[1] >= 0.7 and values[1] <= 0.75 and values[5000] >= 2.5 and values[5000] < 3, element)
    end
    assert.same({ 1, 1, 1 }, drawn("f16", 3, { min = 1, max = 1 + 2 ^ -30 }))
  end)

  test("over the default range is what a seed gives with no options", function()
    assert.same(drawn("i64", 9), drawn("i64", 9, { min = math.mininteger, max = math.maxinteger }))
    assert.same(drawn("f16", 9), drawn("f16", 9, { distribution = "uniform", min = 0, max = 1 }))
  end)
end)

describe("a normal distribution", function()
  local function density_between(low, high)
    local sum = 0
    for x = low + 0.0005, high, 0.001 do
      sum = sum + math.exp(-x * x / 2)
    end
    return sum
  end

  test("has its shape, into the tails", function()
    local weights = weights_of(-8, 7, function(bin)
      return density_between(bin == -8 and -9 or bin / 2, bin == 7 and 9 or (bin + 1) / 2)
    end)
    for options, element in pairs { [{}] = "f64", [{ mean = 50, stddev = 4 }] = "f32" } do
      options.distribution = "normal"
      assert_fits(drawn(element, 1e5, options), weights, function(x)
        return math.max(-8, math.min(7, math.floor(2 * (x - (options.mean or 0)) / (options.stddev or 1))))
      end)
    end
  end)

  test("is rounded to narrow floats and integers, and clamped to their range", function()
    local exact = drawn("f64", 500, { distribution = "normal", mean = 100, stddev = 300 })
    local ranges = { f16 = { -65504, 65504 }, f8e4m3 = { -448, 448 }, u8 = { 0, 255 }, i8 = { -128, 127 } }
    for element, range in pairs(ranges) do
      local expected = {}
      for i, value in ipairs(exact) do
        expected[i] = math.max(range[1], math.min(range[2], element:find("f") and value or math.floor(value + 0.5)))
      end
      t.alloc(element, 500):random(1, { distribution = "normal", mean = 100, stddev = 300 }):check(expected)
    end
    local wide = sorted(drawn("i64", 99, { distribution = "normal", stddev = 1e300 }))
    assert.same({ math.mininteger, math.maxinteger - 1023 }, { wide[1], wide[99] })
  end)
end)

describe("Zipf's distribution", function()
  test("gives rank k a weight of k ^ -exponent", function()
    for _, exponent in ipairs { 0, 0.6, 1, 2.3 } do
      local weights = weights_of(-5, 31, function(value) return (value + 6) ^ -exponent end)
      assert_fits(drawn("i32", 40000, { distribution = "zipf", min = -5, max = 31, exponent = exponent }), weights)
    end
    assert.same({ 3, 3 }, drawn("f16", 2, { distribution = "zipf", min = 3, max = 9, exponent = 1e300 }))
  end)

  test("has by default as many values as elements, or as the type holds", function()
    assert_fits(drawn("u8", 40000, { distribution = "zipf" }), weights_of(0, 255, function(x) return 1 / (x + 1) end))
    local spelt_out = drawn("f32", 50, { distribution = "zipf", min = 0, max = 49, exponent = 1 })
    assert.same(spelt_out, drawn("i16", 50, { distribution = "zipf" }))
  end)

  test("covers all of a 64-bit range, odd values too", function()
    local weights = weights_of(1, 7, function() return 8 * math.log(2) end)
    weights[0] = 8 * math.log(2) + 0.5772 + 1 / 512
    local values, odd = drawn("u64", 20000, { distribution = "zipf", max = -1 }), {}
    assert_fits(values, weights, function(x)
      local bytes = #("%x"):format(x >> 8)
      odd[#odd + 1] = x >> 56 ~= 0 and x & 1 or nil
      return x >> 8 == 0 and 0 or (bytes + 1) // 2
    end)
    assert_fits(odd, weights_of(0, 1))
  end)
end)

describe("a permutation", function()
  local PERMUTATION = { distribution = "permutation" }

  test("has every offset once", function()
    local types = { [0] = "i32", "i8", "u64", [17] = "f8e4m3", [256] = "u8", [2049] = "f16", [4097] = "i32" }
    for count, element in pairs(types) do
      local expected = {}
      for i = 1, count do
        expected[i] = i - 1
      end
      assert.same(expected, sorted(drawn(element, count, PERMUTATION)), element)
    end
  end)

  test("is any of a short list's, equally often", function()
    local four, numbers, orders = t.alloc("u8", 4), {}, {}
    for seed = 1, 1200 do
      local order = four:random(seed, PERMUTATION):get_bytes()
      numbers[order], orders[seed] = 1, order
    end
    assert_fits(orders, numbers)
    local count = 0
    for _ in pairs(numbers) do
      count = count + 1
    end
    assert.equal(24, count)
  end)

  test("shows no pattern between a value and its offset or its neighbour", function()
    local values, places, steps = drawn("i32", 1 << 15, PERMUTATION), {}, {}
    for i, value in ipairs(values) do
      places[i], steps[i] = (i - 1) >> 12 << 3 | value >> 12, (value - values[i % #values + 1]) % 64
    end
    assert_fits(places, weights_of(0, 63))
    assert_fits(steps, weights_of(0, 63))
  end)
end)

describe("every distribution", function()
  local ALL = {
    { min = 1, max = 7 },
    { distribution = "normal", mean = 3, stddev = 50 },
    { distribution = "zipf", exponent = 0.7 },
    { distribution = "permutation" },
  }

  test("gives the same bytes on the device and on the CPU", function()
    for _, element in ipairs(TYPES) do
      for i, options in ipairs(ALL) do
        local count = i < 4 and 50000 or element:find("[36][24]") and 5000 or 9
        local device <close> = gpu.alloc(element, count)
        local cpu <close> = gpu.alloc(element, count, { memory = "pageable" })
        assert.is_true(device:random(5, options):get_bytes() == cpu:random(5, options):get_bytes(), element .. i)
      end
    end
  end, t.on_gpu, "a GPU")

  -- Results that were measured on a seed's data stay comparable only while these hold.
  test("gives the values that it always has", function()
    local hashes = {}
    for i, options in ipairs(ALL) do
      hashes[i] = require("gpulua.native").hash(t.alloc("f64", 999):random(5, options):get_bytes()):sub(1, 8)
    end
    assert.same({ "6a3fc779", "51344948", "b9eb859b", "6a6296fc" }, hashes)
  end)

  test("can be queued and captured, and fills each field of a vector", function()
    local stream, buffer = t.own(gpu.stream()), t.alloc("i32", 99)
    t.own(gpu.capture(function() buffer:random(1, ALL[3]) end))()
    buffer:check(drawn("i32", 99, ALL[3]))
    buffer:random(1, { min = 1, max = 7, stream = stream }):check(drawn("i32", 99, ALL[1]), { stream = stream })
    local pair = drawn("float2", 1, { min = 5, max = 6 })[1]
    assert.is_true(pair.x // 1 == 5 and pair.y // 1 == 5 and pair.x ~= pair.y)
  end)

  test("refuses parameters that are not its own, or that the type cannot hold", function()
    local function refuses(element, options, ...)
      t.raises(function() t.alloc(element, 300):random(1, options) end, ...)
    end
    refuses("f32", { distribution = "nromal" }, "did you mean 'normal'")
    refuses("f32", { mean = 1 }, 'mean does not apply to the distribution "uniform", which takes min and max')
    refuses("f32", { distribution = "normal", max = 1 }, "max does not apply", "mean and stddev")
    refuses("i32", { distribution = "permutation", min = 1 }, "takes no parameters")
    refuses("f32", { stdev = 1 }, "did you mean 'stddev'")
    refuses("f32", { distribution = "normal", stddev = -1 }, "stddev must be at least 0")
    refuses("u8", { distribution = "normal", mean = -1 }, "mean must be within the range of u8")
    refuses("i32", { distribution = "zipf", exponent = -1 }, "exponent must be at least 0")
    refuses("f16", { distribution = "zipf", max = 5000 }, "max must be", "2048")
    refuses("f32", { min = 2 }, "min must be below max, got 2 and 1")
    refuses("f32", { max = math.huge }, "max must be a finite number")
    refuses("f16", { max = 1e5 }, "within the range of f16, which ends at 65504")
    refuses("f8e5m2", { min = 1.01, max = 1.2 }, "f8e5m2 has no value from min")
    refuses("i32", { min = 3, max = -3 }, "min must not be above max, got 3 and -3")
    refuses("u64", { min = -1, max = 9 }, "got 18446744073709551615 and 9")
    refuses("u8", { max = 256 }, "max must be an integer from 0 to 255")
    refuses("i32", { min = 0.5 }, "min must be an integer")
    refuses("u8", { distribution = "permutation" }, "values 0 to 299, but u8 holds every whole number only up to 255")
    refuses("bf16", { distribution = "permutation" }, "only up to 256")
    refuses("int2", { distribution = "permutation" }, "needs elements that are numbers")
    refuses("f32*", { max = 1 }, "needs elements that are numbers")
    refuses(gpu.struct { { "a", "i32" }, { "b", "f32" } }, { max = 1 }, "one type of number")
    t.raises(function() t.alloc("f32", 1):random { max = 2 } end, "a seed, or nil, before its options")
  end)
end)
