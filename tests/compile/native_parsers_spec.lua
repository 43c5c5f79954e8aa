-- Seeded random input for what the C half parses. It is worth most under `make sanitize`.
local m = require "mutation"
local t = require "support"
local test = t.tests(it, pending)

local pick, words = m.pick, m.words

local function mutated(samples, pieces)
  local text = math.random(4) == 1 and pick(samples) or m.mutated(pick(samples), pieces)
  return (text:gsub("%z", ""))
end

describe("the name of", function()
  test("a GPU event is taken if each qualifier is known", function()
    local samples = words "a__b.sum a__b:stat=avg:device=0 a__b.pct:device=12:stat=max"
    local pieces = words ": :: . = :stat= :device= 1"
    m.each(function(note)
      local name, known = note("cuda:::" .. mutated(samples, pieces)), true
      for qualifier in name:sub(8):gmatch ":([^:]*)" do
        known = known and (qualifier:find "^stat=." or qualifier:find "^device=%d+$") ~= nil
      end
      local ctx <close> = gpu.device("host"):new_context()
      local ok, session = m.attempt(ctx.counters, ctx, { name }, { optional = true })
      assert.equal(known, ok)
      t.contains(ok and session.missing[name] or session, ok and "need a CUDA device" or "unknown qualifier")
    end)
  end)

  test("a device is host, cuda or cuda:N", function()
    m.each(function(note)
      local id = note(mutated(words "host cuda cuda:70 cuda:99999", words "cuda : + 9 x"))
      local _, found = m.attempt(gpu.device, id)
      local well_formed = id == "host" or id == "cuda" or #id <= 11 and id:find "^cuda:%d+$" ~= nil
      assert.equal(well_formed, not tostring(found):find "unknown device")
    end)
  end)

  test("a failure to inject is an operation and a count", function()
    local process = require "gpulua.process"
    local operations = process.operations(gpu.device "host")
    m.each(function(note)
      local plan = note(mutated(words "alloc launch:3 copy:10", words ": + 9 x"))
      local taken = not process.inject(plan)
      process.withdraw()
      local name, count = plan:match "^([^:]*)(.*)"
      assert.equal(operations[name] ~= nil and (count == "" or count:find "^:%s*%+?0*[1-9]%d*$" ~= nil), taken)
    end)
  end)

  test("an unknown option gets only known ones suggested", function()
    m.each(function(note)
      local key = note(mutated(words "name memory numa", words "nam mem ory") .. "_")
      local _, problem = m.attempt(gpu.alloc, "u8", 1, { [key] = 1 })
      local suggested = assert(problem:match "unknown option '.*'(.-); expected one of name, memory, numa$")
      assert.is_truthy(suggested == "" or suggested == "?)")
      for name in (problem:match "%(did you mean (.*)%?%)" or ""):gmatch "'(.-)'" do
        assert.is_truthy(name == "name" or name == "memory" or name == "numa")
      end
    end)
  end)
end)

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

  test("is read whatever its types are called", function()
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
  test("that has been changed anywhere is compiled anew", function()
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
