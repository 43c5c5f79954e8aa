-- A kernel's parameters tell it from its overloads.
local t = require "support"
local test = t.tests(it, pending)

local SOURCE = [[
namespace { struct pair { int a, b; }; }
typedef unsigned count;
__global__ void mark(float *__restrict__ out) { *out = 1; }
__global__ void mark(int *out, const count n) { *out = n; }
__global__ void mark(pair *out) {}
template <class T> __global__ void twice(T *out) { *out = 3; }
template <class T> __global__ void twice(T *out, T value) { *out = 2 * value; }
__global__ void shared_name(int *out) { *out = 5; }
void shared_name(int *out, int n) {}
]]

describe("an overload", function()
  test("runs by its parameters, however they are spelled #slow", function()
    local names = { "mark(float*)", "mark (int *, count)", "twice<int>(int*, int)", "shared_name" }
    local module, x, n = t.own(gpu.module { source = SOURCE, kernels = names }), t.alloc("f32", 1), t.alloc("i32", 3)
    local function run(name, ...) t.own(module:kernel(name)):launch(t.ONE, ...) end
    run("mark(float *)", x)
    run(names[2], n, 7)
    run(names[3], t.own(n:slice(1, 1)), 4)
    run(names[4], t.own(n:slice(2, 1)))
    assert.same({ { 1 }, { 7, 8, 5 } }, { x:get(), n:get() })
    assert.equal("mark(float*)", t.own(module:kernel "mark(float*)").signature)
    t.raises(function() module:kernel "mark" end, 'calls it "mark(float*)" or "mark (int *, count)"')
  end)

  test("is in a module with the rest, and does not hide a source's one other kernel #slow", function()
    local out = t.alloc("i32", 1)
    t.own(t.own(gpu.module { source = SOURCE }):kernel "mark(int*, unsigned int)"):launch(t.ONE, out, 9)
    assert.equal(9, out:at(0))
    assert.equal("shared_name(int*)", t.kernel(SOURCE).signature)
  end)

  test("is named in the error for a name that fits several, or none #slow", function()
    local choices = '"mark(float*)" or "mark(int*, unsigned int)" or "mark(pair*)"'
    t.raises(function() t.kernel(SOURCE, { name = "mark" }) end, "has no one kernel 'mark'", choices)
    t.raises(function() t.kernel(SOURCE, { name = "mark(char*)" }) end, choices)
    t.raises(function() t.kernel "__global__ void k(int *) {} __global__ void k() {}" end, "has k(), k(int*)")
  end)

  for compiler, present in pairs { nvrtc = t.toolkit or false, nvcc = t.has_nvcc() or false } do
    test("gives its own code with " .. compiler .. " #slow", function()
      local spec = { source = SOURCE, arch = "sm_90", compiler = compiler, kernels = { "twice<short>(short*)" } }
      t.contains(gpu.compile(spec).ptx, ".entry _Z5twiceIsEvPT_(")
    end, present, compiler)
  end
end)
