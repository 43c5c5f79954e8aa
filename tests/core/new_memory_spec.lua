-- What a new buffer holds, and what lies after it.
local t = require "support"
local test = t.tests(it, pending)

local MEMORIES = { "device", "pinned", "pageable", "managed" }

describe("a new buffer", function()
  test("has NaN in every floating-point element, whatever its memory held", function()
    for _, memory in ipairs(MEMORIES) do
      for _, element in ipairs { "f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64" } do
        for _, count in ipairs { 1, 3, 1001 } do
          gpu.alloc(element, count, { memory = memory }):fill(1):close()
          local fresh <close> = gpu.alloc(element, count, { memory = memory })
          for _, value in ipairs(fresh:get()) do
            assert.is_true(value ~= value, ("%s[%d] in %s memory holds %s"):format(element, count, memory, value))
          end
        end
      end
    end
  end)

  test("of integers equals no closed buffer, no constant and no other new one", function()
    for _, memory in ipairs(MEMORIES) do
      for _, element in ipairs { "i8", "u16", "i32", "i64" } do
        local options = { memory = memory }
        gpu.alloc(element, 1000, options):fill(7):close()
        local fresh, other = t.alloc(element, 1000, options), t.alloc(element, 1000, options)
        for _, value in ipairs(fresh:get()) do
          assert.is_true(value < -1 or value > 7, ("%s in %s memory holds %d"):format(element, memory, value))
        end
        assert.is_false(fresh:equals(other))
      end
    end
  end)

  test("of structs fails any tolerance", function()
    local pair = gpu.struct { { "id", "i32" }, { "weight", "f32" } }
    assert.is_false(t.alloc(pair, 5):equals(t.alloc(pair, 5):fill {}, { atol = 1e30 }))
    assert.is_true(t.alloc(pair, 5):at(3).id < -1)
  end)

  test("is made while the default stream is held", function()
    local release = t.hold(gpu.context().default_stream)
    local fresh = t.alloc("f32", 1 << 20)
    assert.is_true(release())
    assert.are_not.equal(fresh:at(5), fresh:at(5))
  end)
end)

describe("check", function()
  local SOURCE = [[template <class T> __global__ void add(T *out, const T *in, int count) {
    for (int i = 0; i < count; i++) out[i] = in ? in[i] : out[i] + 1;
  }]]

  test("names a buffer that was written past its end, once #slow", function()
    for element, spelling in pairs { u8 = "unsigned char", i32 = "int", f32 = "float", f64 = "double" } do
      local add = t.kernel(SOURCE, { name = ("add<%s>"):format(spelling) })
      for _, memory in ipairs { "device", "pinned", "managed" } do
        local out, ones = t.alloc(element, 7, { name = "out", memory = memory }), t.alloc(element, 7):fill(1)
        add:launch(t.ONE, out:fill(0), gpu.null, 8)
        t.raises(function() out:check(ones) end, "check of buffer 'out'", "past the end")
        add:launch(t.ONE, out:fill(0), gpu.null, 7)
        out:check(ones)
      end
    end
  end)

  test("sees a copy that runs over, in a slice, a reference and beside wrong values", function()
    local add = t.kernel(SOURCE, { name = "add<float>" })
    local out, input = t.alloc("f32", 8, { name = "out" }), t.alloc("f32", 8):random()
    for _, check in ipairs {
      function() out:check(input) end,
      function() t.own(out:slice(4)):check(t.own(input:slice(4))) end,
      function() input:check(out) end,
      function() out:fill(5):check(input) end,
    } do
      add:launch(t.ONE, out, input, 10)
      t.raises(check, "check of buffer 'out'", "past the end of its memory, by at least")
      out:copy_from(input):check(input)
    end
  end)

  test("and equals tell shapes apart, but a flat buffer matches any", function()
    local wide, tall = t.alloc("i32", { 2, 4 }):fill(1), t.alloc("i32", { 4, 2 }):fill(1)
    local flat = t.alloc("i32", 8):fill(1)
    assert.same({ false, "the shapes differ: [2][4] and [4][2]" }, { wide:equals(tall) })
    t.raises(function() wide:check(t.alloc("i32", { 2, 4, 1 }):fill(1)) end, "[2][4] and [2][4][1]")
    assert.is_true(wide:equals(flat) and flat:equals(tall) and wide:equals(t.alloc("i32", { 2, 4 }):fill(1)))
  end)
end)

describe("random with no seed", function()
  test("differs from call to call, and from the first seeds", function()
    local seen = {}
    for i = 1, 20 do
      local value = t.alloc("i64", 1):random(i > 10 and i - 11 or nil):at(0)
      assert.is_nil(seen[value])
      seen[value] = true
    end
  end)

  test("gives the candidates of a comparison the same data from one reset", function()
    local keys, seen = t.alloc("i64", 1), {}
    local function body() seen[keys:at(0)] = true end
    gpu.compare({ { "a", body }, { "b", body } }, { samples = 2, reset = function() keys:random() end })
    assert.is_nil(next(seen, (next(seen))))
  end)

  test("repeats in another run, whatever the workers and the number of samples", function()
    local script = [[
      local function draw() return gpu.alloc("i64", 1):random():at(0) end
      local keys = gpu.alloc("i64", 1)
      print(draw(), table.unpack(gpu.parallel_for(1, 8, draw, { workers = COUNT })))
      gpu.measure(function() end, { samples = COUNT, reset = function() keys:random() end })
      print(keys:at(0), draw())]]
    local function run(count) return t.ends(t.run { "-e", (script:gsub("COUNT", count)) }, 0).out end
    local printed, distinct = run(1), {}
    assert.equal(printed, run(4))
    for value in printed:gmatch("%S+") do
      assert.is_nil(distinct[value])
      distinct[value] = true
    end
  end)
end)
