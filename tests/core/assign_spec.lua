local t = require "support"
local test = t.tests(it, pending)

local function list_of(count, value)
  local list = {}
  for i = 0, count - 1 do
    list[i + 1] = value(i)
  end
  return list
end

local function compiles_in(action)
  local native, count = require "gpulua.native", 0
  local original = native.compile_module
  native.compile_module = function(...)
    count = count + 1
    return original(...)
  end
  local ok, problem = pcall(action)
  native.compile_module = original
  assert(ok, problem)
  return count
end

describe("assign #slow", function()
  local AXPY = "a[i] * x[i] + b"

  test("sets every element and no other, at any length and alignment", function()
    local a, x = t.of("f32", list_of(5000, function(i) return i end)), t.alloc("f32", 5000):fill(2)
    for _, count in ipairs { 0, 1, 3, 4, 1023, 1024, 1025, 4099 } do
      for shift = 0, 1 do
        local whole = t.alloc("f32", count + 2):fill(-1)
        local part = t.own(whole:slice(shift, count))
        assert.equal(part, part:assign(AXPY, { a = t.own(a:slice(count % 2)), x = x, b = 0.5 }))
        whole:check(list_of(count + 2, function(i)
          return i >= shift and i < count + shift and 2 * (i - shift + count % 2) + 0.5 or -1
        end))
      end
    end
  end)

  test("compiles once for all values and lengths", function()
    local function run(count, b)
      local one = t.alloc("f32", count):fill(1)
      t.alloc("f32", count):assign(AXPY, { a = one, x = one, b = b }):check(1 + b)
    end
    run(1, 0.5)
    assert.equal(0, compiles_in(function() return run(7, 2.5), run(9000, -1.0) end))
    assert.equal(1, compiles_in(function() t.alloc("i8", 1):assign("1 + 0 * 12345"):check(1) end))
  end)

  test("has 64-bit integers, doubles, booleans and maths, and fuses nothing", function()
    local out = t.alloc("i64", 3)
    out:assign("on ? big + min(i - 1, 0) + (int)sqrt(i * 8) : 0", { big = 1 << 62, on = true, unused = out })
    out:check { (1 << 62) - 1, (1 << 62) + 2, (1 << 62) + 4 }
    local powers = t.alloc("f64", 2):assign("pow(x[i], 2.0) + fmax(i, 0.5f)", { x = t.of("f32", { 2, 3 }) })
    powers:check({ 4.5, 10 }, { rtol = 1e-15 })
    t.alloc("f64", 1):assign("a * a - b", { a = 1 + 2 ^ -30, b = 1 + 2 ^ -29 }):check(0)
  end)

  local OF_INTEGERS = "ldexp(1, i) + scalbn(2, i) + lround(i) + llround(i) + lrint(i) + llrint(i) + nearbyint(i)"
    .. " + logb(8) + ilogb(4) + lround(exp10(i)) + (nextafter(1.f, 2) < 1 + 1e-9)"
    .. " + !isnan(i) + !isinf(i) + !!isfinite(i) + !!signbit(i - 1)"

  test("takes integers in the functions that round, scale and classify", function()
    t.alloc("f64", 2):assign(OF_INTEGERS):check { 14, 30 }
  end)

  test("compiles those for a GPU", function()
    local code = ("gpu.alloc('bf16', 2):assign(%q) gpu.alloc('i64', 2):to('bf16') print('built')"):format(OF_INTEGERS)
    t.ends(t.run(t.pretending { "-e", code }), 0, "built")
  end, t.toolkit and not t.on_gpu, "the CUDA Toolkit, and no GPU")

  test("gathers, and reads the old values of the buffer that it sets", function()
    local count = 3000
    local order, values = t.alloc("i32", count):random(1, { distribution = "permutation" }), t.alloc("i32", count)
    local offsets = order:get()
    values:copy_from(order):assign("v[order[i]]", { v = values, order = order })
    values:check(list_of(count, function(i) return offsets[offsets[i + 1] + 1] end))
    values:copy_from(order)
    t.own(values:slice(1)):assign("v[i]", { v = values })
    values:check(list_of(count, function(i) return offsets[math.max(i, 1)] end))
  end)

  test("takes any memory, and another context's or device's buffers", function()
    local contexts = { gpu.context(), t.own(t.device:new_context()), gpu.device("host"):context() }
    for i, memory in ipairs { "device", "pinned", "pageable", "managed" } do
      for _, context in ipairs(contexts) do
        local from = t.own(context:alloc("i32", 99, { memory = memory })):fill(i)
        t.alloc("i32", 99, { memory = memory }):assign("v[i]", { v = from }):check(i)
      end
    end
  end)

  test("is queued on a stream, captured and measured", function()
    local stream, y = t.own(gpu.stream()), t.alloc("i32", 99):fill(1)
    local function double(options) y:assign("2 * y[i]", { y = y }, options) end
    double()
    local release = t.hold(stream)
    double { stream = stream }
    assert.is_true(release())
    y:check(4)
    local graph = t.own(gpu.capture(function() double() end))
    y:check(4)
    graph()
    graph()
    y:check(16)
    assert.is_true(gpu.measure(function() double() end, { samples = 3, cache = "warm" }).median > 0)
  end)

  test("comes after the other streams' work in a body", function()
    local side, x, y = t.own(gpu.stream()), t.of("i32", { 0 }), t.of("i32", { 0 })
    local spin = t.kernel(t.SPIN, { name = "spin" })
    t.own(gpu.capture(function()
      spin:launch({ grid = 1, block = 1, stream = side }, x, 7, 0.02)
      y:assign("v[i]", { v = x })
    end))()
    y:check(7)
  end)

  test("works in workers", function()
    local out = t.alloc("i32", 4)
    gpu.parallel_for(0, 3, function(j)
      local part <close> = out:slice(j, 1)
      part:assign("j * j", { j = j })
    end, { workers = 2 })
    out:check { 0, 1, 4, 9 }
  end)

  test("refuses a read outside a buffer, and allows one that a condition guards", function()
    local short, out = t.of("i32", { 5, 6 }), t.alloc("i32", 3)
    t.raises(function() out:assign("v[i]", { v = short }) end, "v[i] would read past the end of v, which has 2")
    local function shifted(by) return out:assign("i < 2 ? v[i + by] : 0", { v = short, by = by }) end
    t.raises(function() shifted(1) end, "reads v[2] for i = 1, but v has 2 elements")
    t.raises(function() shifted(-1) end, "reads v[-1] for i = 0")
    shifted(0):check { 5, 6, 0 }
    out:assign("i < 2 ? v[i] : 9", { v = short }):check { 5, 6, 9 }
  end)

  test("fails as a kernel when queued work reads outside a buffer", function()
    local script = [[local v = gpu.alloc("i32", 2):fill(0)
      gpu.alloc("i32", 2):assign("v[i + 1]", { v = v }, { stream = gpu.stream() })
      gpu.sync()]]
    t.ends(t.run { "-e", script }, 1, "the expression of buffer:assign reads outside a buffer")
  end)

  test("names what is wrong", function()
    local out, closed = t.of("f32", { 1 }), gpu.alloc("f32", 1)
    closed:close()
    local problem = t.raises(function() out:assign("a[i] + bb", { a = out, b = 1 }) end, "'a[i] + bb' does not compile")
    t.contains(problem, "it can use i (i64), a[] (f32)")
    assert.is_nil(problem:find("\n"))
    t.raises(function() out:assign("i % n", { n = 2.0 }) end, "does not compile", "n (f64)")
    t.raises(function() out:assign("a", { a = out }) end, "does not compile", "a[] (f32)")
    t.raises(function() out:assign(5) end, "the expression must be a string")
    t.raises(function() out:assign("1", { out }) end, "C++ names as keys")
    t.raises(function() out:assign("1", { ["a-b"] = 1 }) end, "'a-b'")
    t.raises(function() out:assign("i", { i = 1 }) end, "no variable can be named i")
    t.raises(function() out:assign("a", { a = "1" }) end, "a must be an open buffer, a number or a boolean")
    t.raises(function() out:assign("a[i]", { a = closed }) end, "the variable a must be an open buffer")
    t.raises(function() out:assign("1", { stream = t.own(gpu.stream()) }) end, "the options follow the variables")
    t.raises(function() out:assign("1", {}, { steam = 1 }) end, "did you mean 'stream'")
    t.raises(function() out:assign("1", {}, { stream = 1 }) end, "stream must be an open stream")
    t.raises(function() out:assign("1", {}, { stream = t.own(t.device:new_context()).default_stream }) end, "another")
    t.raises(function() t.alloc("float4", 1):assign("1") end, "must have numbers as its elements", "gpu.wrap")
    t.raises(function() out:assign("p[i]", { p = t.alloc("f32*", 1) }) end, "the variable p must have numbers")
    out:check(1)
  end)

  test("counts its expression as a source of the run, and none of gpulua's own code", function()
    local script = [[local x = gpu.alloc("f32", 4):assign(os.getenv("TEXT"))
      if os.getenv("MORE") then x:to("f64"):sum() end
      gpu.sweep { name = "s", axes = { { n = { 1 } } }, run = function() return { y = x:at(0) } end }]]
    local folder = t.ends(t.script(script, { env = { TEXT = "1" } }), 0).folder
    assert.same({ "<expression>" }, t.column(t.records(folder .. "/r.jsonl", "source"), "name"))
    t.ends(t.script(script, { "--resume", folder = folder, env = { TEXT = "1", MORE = "1" } }), 0)
    local changed = t.script(script, { "--resume", folder = folder, env = { TEXT = "2" } })
    t.ends(changed, 2, "the source <expression> has changed")
  end)

  test("lets go of a context that the script drops", function()
    local ones = t.alloc("i32", 99):fill(1)
    local function use() t.device:new_context():alloc("i32", 99):assign("v[i]", { v = ones }):check(1) end
    use()
    for _ = 1, 3 do
      collectgarbage()
    end
    assert.equal(0, t.count_handles("context"))
  end)
end)

describe("to #slow", function()
  local function converted(buffer, element) return t.own(buffer:to(element)) end

  -- NaNs may differ in their other bits.
  local function assert_same_numbers(expected, found, what)
    for i, value in ipairs(expected) do
      if not (value == found[i] and 1 / value == 1 / found[i] or value ~= value and found[i] ~= found[i]) then
        error(("%s: entry %d is %a, not %a"):format(what, i, found[i], value))
      end
    end
  end

  test("keeps the shape and the memory, unless told otherwise", function()
    local source = t.alloc("i32", { 2, 3 }, { memory = "pageable" }):set { 1, 2, 3, 4, 5, -6 }
    local copy = converted(source, "f64"):check { 1, 2, 3, 4, 5, -6 }
    assert.same({ { 2, 3 }, "f64", "pageable" }, { copy.shape, copy.type, copy.memory })
    local stream = t.own(gpu.stream())
    copy = t.own(source:to("f64", { memory = "device", name = "wide", stream = stream })):check(copy)
    assert.same({ "device", "wide" }, { copy.memory, copy.name })
    t.raises(function() source:to("double") end, "unknown type 'double'")
    t.raises(function() source:to("float4") end, "the converted buffer must have numbers")
  end)

  test("widens every narrow float exactly, and rounds to it once, as set does", function()
    for element, bits in pairs { f8e4m3 = "u8", f8e5m2 = "u8", f16 = "u16", bf16 = "u16" } do
      local count = bits == "u8" and 256 or 65536
      local all = t.alloc(element, count):set_bytes(t.of(bits, list_of(count, math.abs)):get_bytes())
      local values, near = all:get(), {}
      assert_same_numbers(values, converted(all, "f32"):get(), element)
      for i = 1, count - 1, count == 256 and 1 or 7 do -- ties, and what lies just beside them
        local tie = (values[i] + values[i + 1]) / 2
        for _, factor in ipairs(tie - tie == 0 and { 1, 1 + 2 ^ -40, 1 - 2 ^ -40, 1 + 2 ^ -20, 1 - 2 ^ -20 } or {}) do
          near[#near + 1] = i ~= count // 2 and tie * factor or nil
        end
      end
      for _, wide in ipairs { "f32", "f64" } do
        local source, beyond = t.of(wide, near), element == "f8e4m3" and 0 / 0 or math.huge
        assert_same_numbers(t.of(element, source:get()):get(), converted(source, element):get(), wide .. element)
        local edges = t.of(wide, { 0x1.fffffep127, -math.huge, 0 / 0, -0.0, 2 ^ -149 })
        assert_same_numbers({ beyond, -beyond, 0 / 0, -0.0, 0.0 }, converted(edges, element):get(), wide .. element)
      end
    end
  end)

  test("rounds an integer that a double cannot hold only once", function()
    local tie, low, high = (1 << 60) + (1 << 52), 2 ^ 60, 2 ^ 60 + 2 ^ 53
    local integers = t.of("i64", { tie - 1, tie, tie + 1, 1 - tie, -tie - 1, 257, math.mininteger, math.maxinteger })
    converted(integers, "bf16"):check { low, low, high, -low, -high, 256, -2 ^ 63, 2 ^ 63 }
  end)

  test("truncates and clamps a float for an integer, and wraps an integer", function()
    local floats = t.of("f32", { -1.9, 2.9, 1e30, -math.huge, 0 / 0, 2 ^ 63 })
    converted(floats, "u8"):check { 0, 2, 255, 0, 0, 255 }
    converted(floats, "i64"):check { -1, 2, math.maxinteger, math.mininteger, 0, math.maxinteger }
    converted(t.of("i32", { 300, -1 }), "u8"):check { 44, 255 }
  end)
end)
