-- Which compiler builds a source, when the script does not say.
local t = require "support"
local test = t.tests(it, pending)

local function with_nvcc(name, body) test(name .. " #slow", body, t.has_nvcc(), "nvcc") end

local PROGRAM = [[
#include <iostream>
#include <limits>
__device__ double total = 2;
static __constant__ int step = 1;
__global__ void add(float *x) { *x += N * step; total += std::numeric_limits<char>::max() > gpulua_nanoseconds() * 0; }
int main() { add<<<1, 1>>>(nullptr); std::cout << cudaThreadSynchronize(); }
]]

-- Returns a function that runs code with one cache. It gives the output, and how often nvcc ran.
local function counting_nvcc()
  local nvcc = t.toolkit_program "nvcc"
  local home = t.folder { ["bin/nvcc"] = ('#!/bin/sh\nprintf . >>"$0.calls"\nexec %s "$@"\n'):format(nvcc) }
  t.shell("chmod +x bin/nvcc", home)
  local env = { CUDA_HOME = home, CUDA_PATH = os.getenv "CUDA_HOME", GPULUA_CACHE = home .. "/cache" }
  local prelude = [[local function show(source, spec)
    spec = spec or {}
    spec.source, spec.arch, spec.kernels = source, "sm_90", { "k" }
    local ok, built = pcall(gpu.compile, spec)
    print(ok and built.compiler or built)
  end ]]
  return function(code)
    t.write(home .. "/bin/nvcc.calls", "")
    local result = t.ends(t.run { "-e", prelude .. code, device = "host", env = env }, 0)
    return result.out, #t.read(home .. "/bin/nvcc.calls")
  end
end

describe("a whole program", function()
  test("runs with no option, and has its globals #slow", function()
    local module, x = t.own(gpu.module { source = PROGRAM, defines = { N = 5 } }), t.of("f32", { 1 })
    local add = t.own(module:kernel "add")
    t.own(module:global "step"):fill(2)
    add:launch(t.ONE, x)
    assert.same({ "nvcc", "nvcc", 11 }, { module.compiler, add.compiler, x:at(0) })
    assert.same({ 3 }, t.own(module:global "total"):get())
  end, t.on_gpu and t.has_nvcc(), "a GPU and nvcc")

  with_nvcc("takes options in NVRTC's spelling, and its own", function()
    local options = { "-default-device", "--use_fast_math", "-Xptxas", "-v", "-O3", "--device-int128", "-DN=(1,4242)" }
    local built = gpu.compile { source = PROGRAM, kernels = { "add" }, arch = "sm_90", options = options }
    t.contains(built.ptx .. built.log, "4242", ".ftz", "registers")
  end)

  with_nvcc("finds the headers beside it, before the system's if they are in quotes", function()
    local folder = t.folder {
      ["p.cu"] = '#include <iostream>\n#include "error.h"\n#include <b.h>\n__global__ void k(int *x) { *x = A + B; }',
      ["error.h"] = "#define A 4200",
      ["b.h"] = "#define B 42",
    }
    t.contains(gpu.compile({ file = folder .. "/p.cu", kernels = { "k" }, arch = "sm_90" }).ptx, "4242")
  end)

  with_nvcc("is cached, and then needs no compiler", function()
    local run = counting_nvcc()
    local code = [[show "__global__ void k() {}\nvoid launch() { k<<<1, 1>>>(); }"
      print(io.open("/proc/self/maps"):read("a"):find("libnvrtc", 1, true) ~= nil)]]
    assert.same({ "nvcc\ntrue\n", 1 }, { run(code) })
    assert.same({ "nvcc\nfalse\n", 0 }, { run(code) })
  end)

  test("is refused by a compiler that cannot build it #slow", function()
    local spec = { source = PROGRAM, arch = "sm_90", compiler = "nvrtc" }
    t.raises(function() gpu.compile(spec) end, "does not compile with NVRTC", "iostream")
  end, t.toolkit, "the CUDA Toolkit")
end)

describe("a plain kernel", function()
  test("tells its compiler", function()
    local kernel = t.kernel "__global__ void k() {}"
    assert.equal(t.on_gpu and "nvrtc" or os.getenv "GPULUA_CXX" or "g++", kernel.compiler)
  end)

  with_nvcc("fails without nvcc's help", function()
    local out, runs = counting_nvcc() [[
      show "__global__ void k(int *x) { *x = typo; }"
      show "constexpr int f() { return 1; }\n__global__ void k(int *x) { *x = f() +; }"
      show "__global__ void k() { static_assert(false, \"too wide\"); }"
      show "#error unsupported"
      show "__global__ void k(char *x) { __shared__ char big[1 << 20]; big[*x] = 1; __syncthreads(); *x = big[7]; }"
      show "__global__ void other() {}"]]
    t.contains(out, '"typo" is undefined', "expected an expression", "too wide", "unsupported", "too much shared")
    t.contains(out, "has no kernel 'k'")
    assert.equal(0, runs)
  end)

  with_nvcc("that may have host code asks nvcc once about an error that its variants share", function()
    local run = counting_nvcc()
    local code = [[show("int f() { return 1; }\n__global__ void k(int *x) { *x = f() + N + typo; }",
      { defines = { N = %d } })]]
    local first, runs = run(code:format(1))
    t.contains(first, '<source>(2): error: identifier "typo" is undefined')
    assert.is_true(runs > 0)
    assert.same({ first, 0 }, { run(code:format(2)) })
  end)

  with_nvcc("goes to nvcc only for what NVRTC lacks, whatever the cache has", function()
    local out = counting_nvcc() [[
      show("__global__ void k() {}", { compiler = "nvcc" })
      show "__global__ void k() {}"
      show "__global__ void k(unsigned *x) { *x = UINT_MAX; }"]]
    assert.equal("nvcc\nnvrtc\nnvcc\n", out)
  end)
end)

describe("the standard library", function()
  local SOURCE = [[
    #include <algorithm>
    #include <array>
    #include <complex>
    #include <functional>
    #include <initializer_list>
    #include <limits>
    #include <numeric>
    #include <optional>
    #include <tuple>
    #include <type_traits>
    #include <utility>
    using namespace std;
    __global__ void k(int *out) {
      std::array<int, 3> a = {7, 2, 5};
      std::swap(a[0], a[1]);
      auto [low, high] = std::make_tuple(std::min(a[0], a[1]), std::max({a[0], a[1], a[2]}));
      out[0] = low, out[1] = high, out[2] = std::clamp(9, 1, 4), out[3] = std::min({6, 3, 8});
      out[4] = std::is_floating_point_v<float> ? std::numeric_limits<float>::digits : 0;
      out[5] = std::norm(std::complex<float>(3, 4));
      out[6] = std::optional<int>().value_or(std::make_pair(1, 6).second) + max(short(1), short(2));
      out[7] = std::max(1, 2, std::greater<int>()) + std::min(1, 2, std::greater<int>()) * 10;
    }]]

  test("serves a kernel #slow", function()
    local out = t.alloc("i32", 8)
    t.kernel(SOURCE, { name = "k" }):launch(t.ONE, out)
    assert.same({ 2, 7, 4, 3, 24, 25, 8, 21 }, out:get())
  end)

  test("is libcu++ under NVRTC, unless the user has that header #slow", function()
    assert.equal("nvrtc", gpu.compile({ source = SOURCE, kernels = { "k" }, arch = "sm_90" }).compiler)
    local source = "#include <limits>\n__global__ void k(int *x) { *x = OWN; }"
    local include = { t.folder { limits = "#define OWN 4242" } }
    t.contains(gpu.compile({ source = source, include = include, arch = "sm_90", compiler = "nvrtc" }).ptx, "4242")
  end, t.toolkit, "the CUDA Toolkit")
end)
