-- The compiler says which kernels a source has.
local t = require "support"
local test = t.tests(it, pending)

local MANY = [[
#include "header.h"
#if 0
__global__ void retired(int *out) { *out = 1; }
#endif
#define KERNEL(name, value) __global__ void made_##name(int *out) { *out = value; }
KERNEL(one, 2)
static __global__ void local(int *out) { *out = 3; }
extern "C" void __global__ __launch_bounds__(32) in_c(int *out) { *out = 4; }
namespace { __global__ void anonymous(int *out) { *out = 5; } }
namespace a::b { namespace { static __global__ void deep(int *out) { *out = 6; } } }
namespace a { extern "C" __global__ void spaced(int *out) { *out = 7; } }
namespace a { namespace { extern "C" __global__ void hidden(int *out) { *out = 8; } } }
template <class T> __global__ void generic(T *out) {}
template __global__ void generic<int>(int *);
__global__ void declared(int *out);
__device__ void helper(int *out) { *out = 3; }
]]
local VALUES = { included = 9, made_one = 2, ["local"] = 3, in_c = 4, anonymous = 5, ["a::b::deep"] = 6,
  ["a::spaced"] = 7, ["a::hidden"] = 8 }
local HEADER = [[inline __global__ void included(int *out) { *out = 9; }
__global__ void overloaded(int *) {} __global__ void overloaded(float *) {} __global__ void overloaded(char *) {}]]

local CHOSEN = [[
#if WHICH == 1
__global__ void first(int *out) {}
#elif WHICH == 2
__device__ void first(int *out) {}
__global__ void second(float *out) {}
#elif WHICH == 3
__global__ void second(float *out) {}
__global__ void third() {}
#elif WHICH == 4
template <class T> __global__ void fourth(T *out) {}
#endif
]]

-- Returns the lines that the code prints, with an empty cache. In it `show(spec)` prints a kernel's signature or error.
local function printed(compiler, code, files)
  local prelude = [[local function show(spec)
    spec.compiler = %s
    local ok, kernel = pcall(gpu.kernel, spec)
    print(ok and kernel.signature or (kernel:gsub("\n", " ")))
  end ]]
  local folder, lines = t.folder(files), {}
  local words = { "-e", prelude:format(compiler == "nvcc" and '"nvcc"' or "nil") .. code, folder = folder }
  words.device, words.env = "host", { GPULUA_CACHE = folder .. "/cache" }
  for line in t.ends(t.run(compiler == "g++" and words or t.pretending(words)), 0).out:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  return lines
end

describe("a source's kernels", function()
  test("each run under their own name #slow", function()
    local module = t.own(gpu.module { file = t.folder { ["k.cu"] = MANY, ["header.h"] = HEADER } .. "/k.cu" })
    local out = t.alloc("i32", 1)
    for name, value in pairs(VALUES) do
      t.own(module:kernel(name)):launch(t.ONE, out)
      assert.equal(value, out:at(0), name)
    end
    t.raises(function() module:kernel "retired" end, "not among the module's kernels")
  end)

  for _, compiler in ipairs { "g++", "nvrtc", "nvcc" } do
    local present = compiler == "g++" or compiler == "nvrtc" and t.toolkit or t.has_nvcc()
    local with = " with " .. compiler .. (compiler ~= "nvrtc" and " #slow" or "")

    test("are those that the compiler builds, less templates," .. with, function()
      local lines = printed(compiler, 'show { file = "k.cu" }', { ["k.cu"] = MANY, ["header.h"] = HEADER })
      local listed, names = {}, assert(lines[1]:match "name must say which kernel to take; k.cu has (.*)", lines[1])
      for name in names:gmatch "[^, ]+" do
        listed[#listed + 1] = name
      end
      table.sort(listed)
      local wanted = { "overloaded(char*)", "overloaded(float*)", "overloaded(int*)" }
      for name in pairs(VALUES) do
        wanted[#wanted + 1] = name
      end
      table.sort(wanted)
      assert.same(wanted, listed)
    end, present, compiler)

    test("follow the defines, whatever the source had before," .. with, function()
      local code = [[for which = 1, 4 do show { file = "k.cu", defines = { WHICH = which } } end
        show { file = "k.cu", defines = { WHICH = 3 }, name = "secnod" }]]
      local lines = printed(compiler, code, { ["k.cu"] = CHOSEN })
      assert.same({ "first(int*)", "second(float*)" }, { lines[1], lines[2] })
      t.contains(lines[3], "name must say which kernel to take; k.cu has second, third")
      t.contains(lines[4], "k.cu has no __global__ function", "or only templates", '"k<float>"')
      t.contains(lines[5], "k.cu has no kernel 'secnod' (did you mean 'second'?)")
    end, present, compiler)
  end

  test("are found where a quick compile fails #slow", function()
    local source = "#ifdef __OPTIMIZE__\n__global__ void k(char *) {}\n#else\n#error\n#endif"
    assert.same({ "k(char*)" }, printed("g++", 'show { file = "k.cu" }', { ["k.cu"] = source }))
  end)

  test("keep their names in relocatable code", function()
    local code = 'show { source = "static __global__ void k(char *) {}", options = { "-rdc=true" } }'
    assert.same({ "k(char*)" }, printed("nvrtc", code))
  end, t.toolkit, "the CUDA Toolkit")

  test("cost one more compile when first sought, and none by name, in a variant or from the cache #slow", function()
    local folder = t.folder { cc = '#!/bin/sh\n[ "$1" != -c ] || printf . >>"$0.calls"\nexec g++ "$@"\n' }
    t.shell("chmod +x cc", folder)
    local function compiles(keys)
      local code = ('gpu.kernel { source = "__global__ void k(int *x) { *x = N; }", %s }'):format(keys)
      local env = { GPULUA_CXX = folder .. "/cc", GPULUA_CACHE = folder .. "/cache" }
      t.write(folder .. "/cc.calls", "")
      t.ends(t.run { "-e", code, device = "host", env = env }, 0)
      return #t.read(folder .. "/cc.calls")
    end
    assert.equal(1, compiles 'name = "k", defines = { N = 0 }')
    assert.equal(2, compiles "defines = { N = 1 }")
    assert.equal(1, compiles "defines = { N = 2 }")
    assert.equal(0, compiles "defines = { N = 1 }")
  end)

  test("come from the cache without loading NVRTC", function()
    local code = [[gpu.compile { source = "__global__ void k() {}", arch = "sm_90" }
      print(io.open("/proc/self/maps"):read("a"):find("libnvrtc", 1, true) ~= nil)]]
    local run = { "-e", code, device = "host", env = { GPULUA_CACHE = t.folder() } }
    assert.same({ "true\n", "false\n" }, { t.ends(t.run(run), 0).out, t.ends(t.run(run), 0).out })
  end, t.toolkit, "the CUDA Toolkit")
end)
