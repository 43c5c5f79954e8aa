-- Seeded random input for signatures and cache entries. It is worth most under `make sanitize`.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick = m.pick

describe("a kernel's signature", function()
  local PRELUDE = [[
    template <class... T> struct of {};
    template <auto N> struct number {};
    struct order { __device__ bool operator>(int) const; __device__ bool operator<(int) const; };
    namespace a::b { struct param {}; enum class list : short {}; }
  ]]
  local LEAVES = {
    "int", "const float", "a::b::param", "a::b::list", "number<(2 > 1)>", "number<'>'>", "number<-1>", "number<7ul>",
    "number<&order::operator> >", "number<&order::operator< >", "of<int (*)(char, of<>)>", "of<float[3]>", "of<>",
  }
  local SCALARS = { "bool", "signed char", "short", "a::b::list", "unsigned", "long long", "float", "double" }

  local function any_type(depth)
    local function inner() return any_type(depth - 1) end
    return depth > 0 and math.random(2) == 1 and ("of<%s>"):format(table.concat(m.some(inner, 3), ", ")) or pick(LEAVES)
  end

  -- Its result has a digit for each scalar, so it shows that each arrived in its place.
  local function any_kernel(name)
    local params, steps, arguments, expected = { "long long *out" }, { "*out = 1;" }, {}, 1
    for i = 1, math.random(0, 12) do
      local scalar = math.random(2) == 1 and pick(SCALARS)
      params[i + 1] = ("%s p%d"):format(scalar or any_type(3) .. " *", i)
      arguments[i] = scalar and math.random(0, scalar == "bool" and 1 or 9) or gpu.null
      steps[#steps + 1] = scalar and ("*out = *out * 10 + (long long)p%d;"):format(i) or nil
      expected = scalar and expected * 10 + arguments[i] or expected
    end
    local source = ("__global__ void %s(%s) { %s }\n"):format(name, table.concat(params, ", "), table.concat(steps))
    return { name = name, source = source, arguments = arguments, expected = expected }
  end

  test("is read whatever its types are called #slow", function()
    m.each(function(note)
      local kernels, source, out = {}, PRELUDE, t.alloc("i64", 1)
      for i = 1, 40 do
        kernels[i] = any_kernel("k" .. i)
        source = source .. kernels[i].source
      end
      local module <close> = gpu.module { source = source }
      for _, wanted in ipairs(kernels) do
        note(wanted.source)
        local kernel <close> = module:kernel(wanted.name)
        kernel:launch(t.ONE, out, table.unpack(wanted.arguments))
        assert.equal(wanted.expected, out:at(0))
        assert.is_nil(kernel.signature:find "gpulua", kernel.signature)
      end
    end, 300)
  end)

  test("may be too long to demangle, and its arguments are still checked", function()
    local long = ("x"):rep(2000)
    local source = ("struct %s; __global__ void k(%s *, float *out, short x) { *out = x; }"):format(long, long)
    local kernel, out = t.kernel(source), t.alloc("f32", 1)
    kernel:launch(t.ONE, gpu.null, out, 7)
    assert.equal(7, out:at(0))
    t.raises(function() kernel:launch(t.ONE, gpu.null, t.alloc("f64", 1), 7) end, "argument 2", "a buffer of f32")
    t.raises(function() kernel:launch(t.ONE, gpu.null, out, 1 << 15) end, "argument 3", "(i16)")
  end)
end)

describe("a cache entry", function()
  test("that has been changed anywhere is compiled anew #slow", function()
    local cache = t.folder()
    local code = [[
      local out = gpu.alloc("i32", 1)
      gpu.kernel({ source = "__global__ void k(int *p) { *p = 41; }" }):launch({ threads = 1 }, out)
      print(out:at(0))]]
    local run = { "-e", code, device = "host", env = { GPULUA_CACHE = cache } }
    t.ends(t.run(run), 0, "41\n")
    m.each(function()
      for name in t.shell("ls", cache).out:gmatch "[^\n]+" do
        local path = cache .. "/" .. name
        t.write(path, m.mutated(t.read(path), { "\0\0\0\0\0\0\0\0", "\xFF\xFF\xFF\xFF" }))
      end
      t.ends(t.run(run), 0, "41\n")
    end, 75)
  end)
end)
