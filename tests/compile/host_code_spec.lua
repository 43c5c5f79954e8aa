-- Host code that no longer compiles is left out, and device code never is.
local t = require "support"
local test = t.tests(it, pending)

local function with_nvcc(name, body) test(name .. " #slow", body, t.has_nvcc(), "nvcc") end

local function compile(source, spec)
  spec = spec or {}
  spec.source, spec.arch, spec.kernels = source, spec.arch or "sm_90", spec.kernels or { "k" }
  return gpu.compile(spec)
end

-- The lines that end in OLD are outdated, or need a library that is not installed.
local PROGRAM = [[
#include <iostream>
#include <vulkan/not_installed.h> // OLD
static __device__ int bias = 3;
static __constant__ float weights[2];
VkNotDeclared device, *queue = nullptr; // OLD
texture<float, 2> unused; // OLD
struct Window { VkNotDeclared surface; int size() { return 1; } }; // OLD
namespace app { const VkNotDeclared loader = find("{"); } // OLD
void present(VkNotDeclared image) { std::cout << '}'; } // OLD
struct Particle {
  float x;
  Particle() = default;
  explicit Particle(int n) : x{float(n)} {
    cudaThreadExit(); // OLD
  }
  __device__ float twice() const { return 2 * x; }
};
template <class T> int clock_of(T properties) {
  return properties.clockRate; // OLD
  return 0;
}
__global__ void k(Particle *p) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  p->x += 4242;
#endif
  p->x = p->twice() * weights[1] + bias + R"(
#define 1'000 })"[threadIdx.x];
}
int main() {
  float values[2] = {1, 2};
  cudaMemcpyToSymbol(weights, values, sizeof values);
  cudaMemcpyToSymbol(bias, values, sizeof(int));
#pragma unroll
  for (int i = 0; i < 1'000; i++) k<<<1, 1>>>(nullptr);
  cudaThreadSynchronize(); // OLD
  return clock_of(cudaDeviceProp{});
}
]]

describe("outdated host code", function()
  with_nvcc("leaves the device code as it would be without it", function()
    for _, options in ipairs { {}, { "-rdc=true" } } do
      local function ptx(source)
        local built = compile(source, { arch = "sm_90a", options = options })
        return built.ptx:gsub("__nv_static_%d+__%x+_%d+_gpulua_unit_cup?_%w+", "static"), built.log
      end
      local outdated, log = ptx(PROGRAM)
      assert.equal(ptx((PROGRAM:gsub("[^\n]*// OLD", ""))), outdated)
      t.contains(outdated, "0f45849000", "weights", "bias") -- 4242 as a float
      t.contains(log, '<source>(35): host code left out: identifier "cudaThreadSynchronize"', "not_installed.h")
    end
  end)

  with_nvcc("does not hide an error in device code, which comes first", function()
    local source = "#include <iostream>\nint main() { cudaThreadExit(); }\n__global__ void k(int *x) { *x = typo; }"
    local message = t.raises(function() compile(source) end, '<source>(3): error: identifier "typo" is undefined')
    assert.is_nil(message:find 'error: identifier "cudaThreadExit"')
  end)

  local refused = {
    ["an overload that a kernel would call"] = { [[
      __device__ int f(double) { return 1; }
      FROM_ELSEWHERE int f(float) { return 2; }
      __global__ void k(int *x) { *x = f(1.0f); }]], "FROM_ELSEWHERE" },
    ["a specialisation"] = { [[
      template <class T> struct traits { static const int value = 1; };
      template <> struct traits<int> { static const int value = 2; unknown_t member; };
      __global__ void k(int *x) { *x = traits<int>::value; }]], "unknown_t" },
    ["a constant that hides another"] = { [[
      const int N = 1;
      namespace a {
      const unknown_t N = 2;
      const int M = N;
      }
      __global__ void k(int *x) { *x = a::M; }]], "unknown_t" },
    ["a function that an earlier declaration puts on the device"] = { [[
      struct A { __device__ int f(); };
      int A::f() { return unknown; }
      __global__ void k(int *x) { *x = A().f(); }]], '"unknown" is undefined' },
    ["a failed assertion"] = { [[
      __global__ void k(int *x) {}
      int main() { static_assert(sizeof(int) == 3, "too large"); }]], "too large" },
    ["the end of a kernel that closes too early"] = { [[
      __global__ void k(int *x) { if (*x) { } }
        x[1] = 1;
      }]], "error" },
    ["a missing header that may have device code"] = { '#include "tuning.h"\n__global__ void k() {}', "tuning.h" },
  }
  for what, case in pairs(refused) do
    with_nvcc("is not " .. what, function()
      t.raises(function() compile(case[1], { compiler = "nvcc" }) end, "does not compile", case[2])
    end)
  end
end)

describe("#pragma unroll under nvcc", function()
  with_nvcc("takes macros, in a header too, and keeps the lines' numbers", function()
    local folder = t.folder {
      ["sum.h"] = [[
        #define TWICE(n) (2 * n)
        __device__ float sum(const float *in, int n) {
          float total = 0;
          #pragma unroll TWICE(HALF)
          for (int i = 0; i < 64; i++) total += in[i * n];
          int never_used;
          return total;
        }]],
      ["k.cu"] = '#include "sum.h"\n__global__ void k(float *x, int n) { *x = sum(x, n); }',
    }
    local spec = { file = folder .. "/k.cu", kernels = { "k" }, arch = "sm_90", compiler = "nvcc" }
    spec.defines = { HALF = 4 }
    local built = gpu.compile(spec)
    assert.equal(8, select(2, built.ptx:gsub("ld%.global", "")))
    t.contains(built.log, "sum.h(6): warning")
  end)
end)
