-- Which buffers and values a kernel's structs, vectors and pointers take, under each compiler.
local t = require "support"
local test = t.tests(it, pending)

local PRELUDE = [[
struct Body { float mass; float4 place; };
struct Mixed { int n; float x; };
struct Spaced { char a; alignas(2) char b; int c; };
struct Nested { Mixed pairs[3]; double grid[2][2]; };
struct Linked { const float *__restrict__ data; Linked *next; size_t address; };
struct Flags { enum Kind { A, B } kind; bool on; char pad[3]; };
struct Complex { double re, im; };
struct Point { float x, y, z; __device__ Point() {} };
struct Tagged { float x; int y; };
template <class T> class Pair { T parts[2]; public: using value_type = T; __device__ T imag() const; };
class Hidden { float a, b, c, d; };
struct Either { int kind; union { int i; float f; }; };
struct Punned { union { float x; int i; }; };
struct PartlyPunned { float x; union { float y; int i; }; };
struct Bits { unsigned low : 4, high : 28; };
struct Derived : Mixed { float z; };
class HiddenWide { double a, b; };
struct Holder { Hidden inner; int n; };
struct Wrapper { Hidden inner; };
struct Declared;
namespace { struct Local { int n = 1; float x; }; }
struct Vast { float weights[1 << 28]; };
struct Wide { int a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7,
                  c0, c1, c2, c3, c4, c5, c6, c7, d0, d1, d2, d3, d4, d5, d6; float last; };
struct Wider { int a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7,
                   c0, c1, c2, c3, c4, c5, c6, c7, d0, d1, d2, d3, d4, d5, d6, d7, last; };
]]

-- A struct of unnamed fields, each a type or a field's entries after its name.
local function of(...)
  local fields = {}
  for i, field in ipairs { ... } do
    field = type(field) == "table" and field or { field }
    fields[i] = { "f" .. i, field[1], field[2], offset = field.offset }
  end
  return gpu.struct(fields)
end

local mixed = of("i32", "f32")

-- A parameter, the element types that it takes, and those that it refuses.
local CASES = {
  { "const float4 *", { "f32", "float4", of { "f32", 4 }, "u8", "i8" }, { "f64", "i32", "float2", "int4", "f8e4m3" } },
  { "float3 *", { "f32", "float3" }, { "float4", "u32" } },
  { "uchar4 *", { "u8", "uchar4" }, { "f32", "short2" } },
  { "longlong2 *", { "i64" }, { "f64", "i32" } },
  { "float2 (*)[3]", { "f32", "float2" }, { "f64", mixed } },
  { "float **", { "f32*", "void*", "u64", "u8" }, { "f32", "f64", "f64*", "u32" } },
  { "const float *const *", { "f32*" }, { "f32", "i32*" } },
  { "void **", { "f32*", "void*" }, { "f64" } },
  { "void *", { "f64", mixed }, {} },
  { "Declared *", { "f64", mixed }, {} },
  {
    "Body *",
    { of("f32", "float4"), of("f32", { "f32", 3 }, { "f32", 4 }), of("f32", { "f32", 4, offset = 16 }), "f32" },
    { of("f32", { "f32", 4 }), of("i32", "float4"), of("float4", "f32"), "f64" },
  },
  { "Mixed *", { mixed, of { "u8", 8 }, "u8" }, { of("f32", "i32"), of("u32", "f32"), of "f64", "f32", "i32" } },
  { "Spaced *", { of("i8", { "i8", offset = 2 }, "i32") }, { of("i8", "i8", "i32") } },
  {
    "Nested *",
    { of({ mixed, 3 }, { "f64", 4 }), of(mixed, "i32", "f32", mixed, "double3", "f64") },
    { of({ mixed, 2 }, "f32", "i32", { "f64", 4 }), of({ mixed, 3 }, { "f64", 3 }, "i64") },
  },
  {
    "Linked *",
    { of("f32*", "void*", "u64"), of("u64", "u64", "f32*") },
    { of("f64*", "void*", "u64"), of("f64", "void*", "u64") },
  },
  { "Flags *", { of("i32", "u8"), of("u32", "u8", { "u8", 3 }) }, { of("f32", "u8"), of("i32", "i32") } },
  { "Complex *", { "f64", "double2" }, { "f32", "i64" } },
  { "Point *", { "f32", "float3" }, { "i32", "int3" } },
  { "Tagged *", { of("f32", "i32") }, { "f32" } },
  { "Pair<float> *", { "f32", "float2" }, { "i32", "f64" } },
  { "HiddenWide *", { "f64", "double2" }, { "f32", "int2" } },
  { "Hidden *", { "f32", "float4" }, { "f64", "float3", "double2" } },
  { "Either *", { mixed, of("i32", "i32") }, { of "i32" } },
  { "Punned *", { "i32", "f32" }, { "f64" } },
  { "PartlyPunned *", { of("f32", "i32"), "f32" }, { "f64" } },
  { "Bits *", { "u32", of "u32" }, { mixed } },
  { "Derived *", { of("i32", "f32", "f32") }, { mixed } },
  { "Holder *", { of({ "f32", 4 }, "i32") }, { of { "f32", 5 } } },
  { "Wrapper *", { "f32" }, { "f64" } },
  { "Local *", { mixed }, { of("f32", "i32") } },
  { "Vast *", { "f32" }, { "i32" } },
  { "Wide *", { of({ "i32", 31 }, "f32") }, { "i32" } },
  { "Wider *", { "i32", of { "i32", 33 } }, { of { "i32", 32 } } },
  { "Mixed", { mixed, of { "u8", 8 } }, { of("f32", "i32"), of "i32" } },
  { "float4", { gpu.struct "float4", of { "f32", 4 } }, { gpu.struct "int4", gpu.struct "double2" } },
}

local CUDA_PRELUDE = [[
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda/std/array>
#include <cuda/std/complex>
struct Boxed { cuda::std::array<float, 3> v; int n; };
struct Halves { __half one; __half2 two; };
]]
local CUDA_CASES = {
  { "__half2 *", { "f16", "half2" }, { "bf16", "f32", "u16" } },
  { "__nv_bfloat162 *", { "bf16", "nv_bfloat162" }, { "f16", "half2" } },
  { "__nv_fp8x4_e4m3 *", { "f8e4m3", "u8" }, { "f8e5m2", "f32" } },
  { "__nv_fp8x2_e5m2 *", { "f8e5m2" }, { "f8e4m3", "f16" } },
  { "cuda::std::complex<float> *", { "f32", "float2" }, { "f64", "i32" } },
  { "Boxed *", { of({ "f32", 3 }, "i32") }, { of { "f32", 4 } } },
  { "Halves *", { of("f16", "half2"), "f16" }, { of("f16", "f32") } },
}

-- Each launch is made twice, since a kernel remembers the last type that passed.
local function check_cases(prelude, cases, compiler)
  local source = { prelude }
  for i, case in ipairs(cases) do
    source[i + 1] = ("__global__ void k%d(%s) {}"):format(i, case[1])
  end
  local module = t.own(gpu.module { source = table.concat(source, "\n"), compiler = compiler })
  assert.equal("", module.log)
  for i, case in ipairs(cases) do
    local kernel = t.own(module:kernel("k" .. i))
    for list, should_pass in ipairs { true, false, true, false } do
      for _, element in ipairs(case[should_pass and 2 or 3]) do
        local argument = case[1]:find "%*" and t.alloc(element, 256) or element {}
        local passed, problem = pcall(kernel.launch, kernel, t.ONE, argument)
        assert.equal(should_pass, passed, ("%s given %s, in turn %d: %s"):format(case[1], element, list, problem))
        assert.is_true(passed or problem:find "argument 1 .* bytes, aligned to " ~= nil, problem)
      end
    end
  end
end

describe("a layout", function()
  test("passes only where the kernel reads it rightly #slow", function() check_cases(PRELUDE, CASES) end)

  test("of CUDA's own types is checked too", function() check_cases(CUDA_PRELUDE, CUDA_CASES) end, t.on_gpu, "a GPU")

  test("is checked in the same way under nvcc", function()
    check_cases(PRELUDE, CASES, "nvcc")
    check_cases(CUDA_PRELUDE, CUDA_CASES, "nvcc")
  end, t.on_gpu and t.has_nvcc(), "a GPU and nvcc")

  test("that is refused is named beside the kernel's", function()
    local kernel = t.kernel(PRELUDE .. "__global__ void k(Body *, Mixed) {}")
    t.raises(
      function() kernel:launch(t.ONE, t.alloc(of("f32", { "f32", 4 }), 2), mixed {}) end,
      "argument 1 (Body*) of k points to { f32 at 0, { f32[4] at 0 } at 16 } (32 bytes, aligned to 16)",
      "the buffer holds { f1: f32 at 0, f2: f32[4] at 4 } (20 bytes, aligned to 4)",
      "a buffer of u8"
    )
    t.raises(
      function() kernel:bind(t.ONE, gpu.null, of("i32", "i32") {}) end,
      "argument 2 (Mixed) of k is { i32 at 0, f32 at 4 }",
      "the value is { f1: i32 at 0, f2: i32 at 4 }",
      "differ at byte 4"
    )
  end)

  test("that cannot be taken apart still compiles, and is checked by its size #slow", function()
    local source = [[
      struct Odd { int a; struct { int b, c; }; };
      __global__ void k(Odd *odd, float4 *) { odd->c = 7; }]]
    local kernel, odd = t.kernel(source), t.alloc(of { "i32", 3 }, 1)
    kernel:launch(t.ONE, odd, gpu.null)
    assert.equal(7, odd:at(0).f1[3])
    t.raises(function() kernel:launch(t.ONE, t.alloc(mixed, 2), gpu.null) end, "(12 bytes", "(8 bytes")
    t.raises(function() kernel:launch(t.ONE, odd, t.alloc("i32", 4)) end, "f32[4]")
    t.raises(function() t.kernel(source .. "oops") end, "oops")
  end)

  test("is found without leaving a trace in the code, under strict options too #slow", function()
    local source = "struct S { int a; float b[1000]; }; __global__ void k(S *s) { s->a = 1; }"
    local options = { nvrtc = { "-G" }, nvcc = t.has_nvcc() and { "-G", "-Werror=all-warnings" } or nil }
    for compiler, strict in pairs(options) do
      local built = gpu.compile { source = source, arch = "sm_90", compiler = compiler, options = strict }
      t.contains(built.ptx, "Ly4004ELy2ELy0E") -- 4004 bytes, and 2 members
      assert.same({ "" }, { built.log, built.ptx:match "[^\n]*undefined" })
    end
  end, t.toolkit, "the CUDA Toolkit")

  test("is told for as many parameters as a kernel can have #slow", function()
    local source = ("__global__ void k(%s float2 *) {}"):format(("char, "):rep(511))
    local arguments = { ("\0"):rep(511):byte(1, -1) }
    arguments[512] = t.alloc("i32", 2)
    t.raises(function() t.kernel(source):launch(t.ONE, table.unpack(arguments)) end, "argument 512", "f32[2]")
    for _, compiler in ipairs { t.toolkit and "nvrtc", t.has_nvcc() and "nvcc" or nil } do
      t.contains(gpu.compile { source = source, arch = "sm_90", compiler = compiler }.ptx, "_param_511")
    end
  end)

  test("of a vector is checked under an older C++", function()
    local kernel = t.kernel("struct S { int a; }; __global__ void k(S *, float2 *) {}", { options = { "-std=c++14" } })
    t.raises(function() kernel:launch(t.ONE, gpu.null, t.alloc("i32", 2)) end, "argument 2", "f32[2]")
  end)

  test("is told by NVRTC and nvcc, as a stand-in driver shows #slow", function()
    local filters = { "--filter=rightly", "--filter=own types", "--filter=under nvcc" }
    local run = { t.root .. "/tests/run.lua", t.root .. "/tests/core/layout_spec.lua", "--", table.unpack(filters) }
    t.ends(t.run(t.pretending(run)), 0, t.has_nvcc() and "3 passed" or "2 passed")
  end, t.toolkit and not t.on_gpu, "the CUDA Toolkit, and no GPU")
end)
