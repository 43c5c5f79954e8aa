local t = require "support"
local test = t.tests(it, pending)

local MEMORIES = { "device", "pinned", "pageable", "managed" }
local EXTREMES = {
  i8 = { -128, 127 },
  i16 = { -32768, 32767 },
  i32 = { -2147483648, 2147483647 },
  i64 = { math.mininteger, math.maxinteger },
  u8 = { 0, 255 },
  u16 = { 0, 65535 },
  u32 = { 0, 4294967295 },
  u64 = { 0, math.maxinteger },
  f8e4m3 = { -448, 2 ^ -9 },
  f8e5m2 = { -57344, 2 ^ -16 },
  f16 = { -65504, 2 ^ -24 },
  bf16 = { -2 ^ 127, 1 + 2 ^ -7 },
  f32 = { -2 ^ 127, 2 ^ -149 },
  f64 = { -1e308, 0.1 },
}

describe("a buffer", function()
  test("describes itself", function()
    local map = t.alloc("f32", { 7, 1e1 }, { name = "map", memory = "pinned" })
    assert.same(
      { 70, { 7, 10 }, 280, "f32", "map", "pinned" },
      { #map, map.shape, map.bytes, map.type, map.name, map.memory }
    )
    assert.equal("buffer 'map' f32[7][10] in pinned memory on " .. t.device.id, tostring(map))
  end)

  test("holds the extremes of every type, in every memory", function()
    for _, memory in ipairs(MEMORIES) do
      for element, values in pairs(EXTREMES) do
        local buffer <close> = gpu.alloc(element, 1001, { memory = memory })
        buffer:fill(values[2]):set({ values[1] }, 999)
        assert.same({ values[2], values[1], values[2] }, buffer:get(998), element .. " " .. memory)
      end
    end
  end)

  test("rounds to nearest even in the 16-bit formats", function()
    assert.same(
      { 1, 1 + 2 ^ -9, 1 + 2 ^ -10, 0, 2 ^ -23, 2048, math.huge },
      t.of("f16", { 1 + 2 ^ -11, 1 + 3 * 2 ^ -11, 1 + 2 ^ -11 + 2 ^ -40, 2 ^ -25, 3 * 2 ^ -25, 2047.5, math.huge })
        :get()
    )
    assert.equal("\x80\x3F\x49\x40\x00\x80", t.of("bf16", { 1, math.pi, -0.0 }):get_bytes())
    local nan = t.of("f16", { 0 / 0 }):at(0)
    assert.is_true(nan ~= nan)
  end)

  test("rounds to nearest even in the 8-bit formats, and refuses what they cannot hold", function()
    local narrow = t.of("f8e4m3", { 1.0625, 1.1875, 464, -0.0, 3 * 2 ^ -10, 0 / 0 })
    assert.equal("\x38\x3A\x7E\x80\x02\x7F", narrow:get_bytes())
    assert.equal("\x3C\x3E\x7B\xFC\x00", t.of("f8e5m2", { 1.125, 1.375, 61439, -math.huge, 2 ^ -17 }):get_bytes())
    for element, values in pairs { f8e4m3 = { 465, -1e9, math.huge }, f8e5m2 = { 61440, -1e300 } } do
      for _, value in ipairs(values) do
        t.raises(function() t.of(element, { value }) end, "within the range of " .. element)
      end
      local drawn = t.alloc(element, 1000):random(1):get()
      table.sort(drawn)
      assert.same({ 0, element == "f8e4m3" and 15 / 16 or 7 / 8 }, { drawn[1], drawn[1000] })
    end
  end)

  test(
    "takes 64 bits as a Lua integer or a large float",
    function() assert.same({ -1, math.mininteger }, t.of("u64", { 0xFFFFFFFFFFFFFFFF, 2 ^ 63 }):get()) end
  )

  test("refuses a value that does not fit, and then changes nothing", function()
    local bytes = t.of("u8", { 1, 2, 3 })
    t.raises(function() bytes:set { 9, 256 } end, "values[2]", "0 to 255", "256")
    t.raises(function() bytes:set { 9, 2.5 } end, "values[2]", "2.5")
    t.raises(function() bytes:set { 9, "7" } end, "the string '7'")
    t.raises(function() bytes:set { [2] = 9 } end, "without gaps")
    t.raises(function() bytes:set({ 9, 9 }, 2) end, "2 elements at offset 2")
    t.raises(function() bytes:fill(-1) end, "0 to 255")
    t.raises(function() bytes:fill() end, "the value")
    t.raises(function() t.alloc("f16", 1):fill(65520) end, "range of f16")
    t.raises(function() t.alloc("f32", 1):fill(1e39) end, "range of f32")
    assert.same({ 1, 2, 3 }, bytes:get())
  end)

  test("counts offsets from 0, row by row", function()
    local grid = t.alloc("i32", { 2, 3 }):set { 10, 11, 12, 20, 21, 22 }
    assert.same(
      { 10, 22, 20, { 12, 20 }, {} },
      { grid:at(0), grid:at(5.0), grid:at(1, 0), grid:get(2, 2), grid:get(6) }
    )
    t.raises(function() grid:at(6) end, "from 0 to 5")
    t.raises(function() grid:at(0, 3) end, "from 0 to 2")
    t.raises(function() grid:get(-1) end, "the offset")
    t.raises(function() grid:slice(4, 3) end, "the count", "0 to 2")
    t.raises(function() return grid[1] end, "at(offset)")
    t.raises(function() grid[1] = 0 end, "at(offset)")
  end)

  test("may be empty", function()
    local empty = t.alloc("f32", 0):fill(1):random(1)
    assert.same({}, empty:copy_from(t.alloc("f32", 0)):get())
    assert.is_true(empty:equals(empty))
    t.raises(function() empty:at(0) end, "no elements")
  end)

  test("refuses a wrong request", function()
    t.raises(function() gpu.alloc("double", 1) end, "unknown type 'double'", "f64")
    t.raises(function() gpu.alloc("f64", -1) end, "the count")
    t.raises(function() gpu.alloc("f64", 0 / 0) end, "the count")
    t.raises(function() gpu.alloc("f64", { 2 ^ 40, 2 ^ 40 }) end, "too large")
    t.raises(function() gpu.alloc("f64", 1, { memory = "pined" }) end, "did you mean 'pinned'")
    t.raises(function() gpu.alloc("f64", 1, { nmae = "a" }) end, "did you mean 'name'")
    for _, memory in ipairs(MEMORIES) do
      t.raises(
        function() gpu.alloc("u8", 2 ^ 50, { memory = memory }) end,
        "cannot allocate 1125899906842624 bytes",
        "out of"
      )
    end
  end)

  test("is bound to the NUMA node asked for", function()
    local function bound_regions() return select(2, t.read("/proc/self/numa_maps"):gsub(" bind:0", "")) end
    for _, memory in ipairs { "pinned", "pageable" } do
      local before = bound_regions()
      local placed <close> = gpu.alloc("i32", 1e5, { memory = memory, numa = 0 }):fill(7)
      assert.equal(before + 1, bound_regions())
      assert.same({ 7, 0 }, { t.alloc("i32", 1e5):copy_from(placed):at(99999), placed.numa })
    end
    t.raises(function() gpu.alloc("u8", 1, { memory = "pinned", numa = 999 }) end, "NUMA node 999")
  end, t.read("/proc/self/numa_maps"), "a kernel with NUMA")

  test("shares memory with its slices, which outlive it", function()
    local whole = gpu.alloc("i32", 6):fill(0)
    local middle = whole:slice(1, 4)
    local inner = t.own(middle:slice(1, 2)):fill(7)
    assert.same({ 0, 0, 7, 7, 0, 0 }, whole:get())
    whole:close()
    middle:close()
    t.alloc("i32", 6):fill(1)
    assert.same({ 7, 7 }, inner:get())
  end)

  test("copies between any two memories, contexts and devices", function()
    local contexts = { gpu.context(), t.own(t.device:new_context()), gpu.device("host"):context() }
    local places = {}
    for _, ctx in ipairs(contexts) do
      for _, memory in ipairs(MEMORIES) do
        places[#places + 1] = t.own(ctx:alloc("u32", 1000, { memory = memory }))
      end
    end
    for i, from in ipairs(places) do
      for j, to in ipairs(places) do
        local expected = from:random(100 * i + j):get_bytes()
        local stream = (i + j) % 3 > 0 and ((i + j) % 3 == 1 and from or to).context.default_stream or nil
        to:copy_from(from, { stream = stream })
        assert.is_true(to:equals(from), ("%s from %s"):format(to, from))
        assert.is_true(expected == to:get_bytes())
        assert.equal(i == j, (to:set({ 1, 2 }, 500):equals(from)))
      end
    end
  end)

  test("refuses a copy that is not one to one", function()
    local a = t.alloc("f32", 8)
    t.raises(function() a:copy_from(t.alloc("f32", 4)) end, "4 elements", "8")
    t.raises(function() a:copy_from(t.alloc("i32", 8)) end, "same element type")
    t.raises(function() t.own(a:slice(0, 4)):copy_from(t.own(a:slice(2, 4))) end, "overlap")
  end)
end)

describe("random", function()
  test("gives SplitMix64's values", function()
    local function splitmix(seed, index)
      local x = seed + (index + 1) * 0x9E3779B97F4A7C15
      x = (x ~ x >> 30) * 0xBF58476D1CE4E5B9
      x = (x ~ x >> 27) * 0x94D049BB133111EB
      return x ~ x >> 31
    end
    assert.equal(0xE220A8397B1DCDAF, splitmix(0, 0))
    local bits = splitmix(splitmix(42, 0), 777)
    assert.equal(bits, t.alloc("i64", 1000):random(42):at(777))
    assert.equal((bits >> 11) * 2 ^ -53, t.alloc("f64", 1000):random(42):at(777))
  end)

  test("gives the same bytes on the device and on the CPU, and floats spread over [0, 1)", function()
    for element in pairs(EXTREMES) do
      local device = t.alloc(element, 20000):random(7)
      assert.is_true(
        device:get_bytes() == t.alloc(element, 20000, { memory = "pageable" }):random(7):get_bytes(),
        element
      )
      assert.is_false((device:equals(t.alloc(element, 20000):random(8))))
      if element:find("f") then
        local sum = 0
        for _, value in ipairs(device:get()) do
          sum = value >= 0 and value < 1 and sum + value or math.huge
        end
        assert.near(({ f8e4m3 = 15 / 32, f8e5m2 = 7 / 16 })[element] or 0.5, sum / 20000, 0.01)
      end
    end
  end)
end)

describe("equals", function()
  test("is exact by default, and says where and by how much", function()
    local a, b = t.alloc("f64", 1e6):fill(1), t.alloc("f64", 1e6):fill(1)
    assert.same({ true }, { a:equals(b) })
    a:set({ 1.5 }, 123456):set({ 4 }, 999999)
    local same, why = a:equals(b)
    assert.is_false(same)
    assert.equal(
      "the first difference is at offset 123456 (1.5, expected 1); the largest error is 3; values that differ: 2",
      why
    )
    t.raises(function() a:check(b) end, why)
    assert.equal(b, b:check(b))
  end)

  test("allows atol + rtol * |reference|", function()
    local a, b = t.of("f32", { 101, 0.5 }), t.of("f32", { 100, 0 })
    assert.is_true(a:equals(b, { rtol = 0.005, atol = 0.5 }))
    t.contains(select(2, a:equals(b, { rtol = 0.01 })), "offset 1")
    t.contains(select(2, a:equals(b, { atol = 0.5 })), "offset 0")
    t.raises(function() a:equals(b, { rtol = -1 }) end, "rtol")
  end)

  test("holds NaN equal to nothing, and infinity only to itself", function()
    for _, element in ipairs { "f8e5m2", "f16", "bf16", "f32", "f64" } do
      local nan, infinite = t.of(element, { 0 / 0 }), t.of(element, { math.huge })
      assert.is_false((nan:equals(nan, { atol = 1e300 })))
      assert.is_true(infinite:equals(infinite))
      assert.is_false((t.of(element, { 1 }):equals(infinite, { rtol = 1 })))
      assert.is_true(t.of(element, { 0.0 }):equals(t.of(element, { -0.0 })))
    end
  end)

  test("tells large integers apart", function()
    assert.is_false((t.of("i64", { 1 << 62 }):equals(t.of("i64", { (1 << 62) + 1 }))))
    t.contains(select(2, t.of("i8", { -128 }):equals(t.of("i8", { 127 }))), "largest error is 255")
  end)

  test("finds a difference beyond the first chunk of memory that must be staged", function()
    local count = (64 << 20) // 8 + 10
    local ours, theirs = t.alloc("i64", count):fill(0), t.own(t.device:new_context()):alloc("i64", count):fill(0)
    theirs:set({ 5 }, count - 3)
    t.contains(select(2, ours:equals(theirs)), "offset " .. count - 3, "values that differ: 1")
  end)

  test(
    "is false for another length",
    function()
      assert.same({ false, "the lengths differ: 2 and 3 elements" }, { t.alloc("u8", 2):equals(t.alloc("u8", 3)) })
    end
  )
end)

describe("large amounts of memory", function()
  test("2^32 + 5 bytes fill, copy and check at the last element #slow", function()
    local count = (1 << 32) + 5
    local a, b = t.alloc("u8", count):fill(3), t.alloc("u8", count)
    b:copy_from(a:set({ 200 }, count - 2))
    assert.same({ 3, 200, 3 }, b:get(count - 3))
    b:set({ 4 }, count - 1)
    t.contains(select(2, b:equals(a)), "offset 4294967300 (4, expected 3)", "values that differ: 1")
    t.raises(function() a:get() end, "at most 134217728 elements")
  end, t.device.memory > 20 << 30, "a device with 20 GiB")

  test("1 GiB is allocated and dropped more often than it fits, even with the collector stopped", function()
    for _, collector in ipairs { "stop", "restart" } do
      collectgarbage(collector)
      for i = 1, 1000 do
        assert.equal(i, gpu.alloc("i32", 1 << 28):set({ i }, (1 << 28) - 1):at((1 << 28) - 1))
      end
    end
    collectgarbage()
  end, t.on_gpu and t.device.memory > 4 << 30, "a GPU with 4 GiB")

  -- The process gets a limit, since filling the machine's memory would starve the other specs.
  test("host memory is allocated and dropped more often than it fits, with the collector stopped #slow", function()
    local script = [[local function last(i) return gpu.alloc("i32", 1 << 24):set({ i }, 12345678):at(12345678) end
      collectgarbage "stop"
      local sum = last(0)
      local limit = io.open("/proc/self/status"):read("a"):match("VmSize:%s*(%d+)") * 1024 + (400 << 20)
      assert(os.execute(("prlimit --pid $PPID --as=%d"):format(limit)))
      for i = 1, 10 do sum = sum + last(i) end
      print(sum, select(2, pcall(gpu.alloc, "u8", 640 << 20)))]]
    t.ends(t.run { "-e", script, device = "host" }, 0, "55\t", "out of host memory")
  end, not t.binary:find("sanitized$"), "a build whose address space can be limited")

  test("the host device counts what it has given out, and refuses more than is left", function()
    local host = t.own(gpu.device("host"):new_context())
    local before = host.free_memory
    local taken = host:alloc("u8", 8 << 20)
    assert.near(8 << 20, before - host.free_memory, 4096)
    t.raises(function() host:alloc("u8", before - (4 << 20)) end, "out of host memory")
    taken:close()
    assert.equal(before, host.free_memory)
  end)

  test("the collector reckons with the device's bytes #slow", function()
    collectgarbage("restart")
    for _ = 1, 20 do
      gpu.alloc("u8", 64 << 20)
    end
    assert.is_true(t.count_handles("buffer") < 10)
    collectgarbage()
  end)
end)
