local t = require "support"
local test = t.tests(it, pending)

local PROGRAM = [[
#include <cstdio>
#include <iostream>
#include <vector>
#include "value.h"
__device__ float total = 2;
namespace deep { template <class T> __global__ void add(T *x, T by) { x[threadIdx.x] += by * VALUE; } }
static __global__ void store(int *out) { *out = VALUE; total += 1; }
int main() {
  std::vector<int> unused(4);
  store<<<1, 1>>>(nullptr);
  std::cout << cudaDeviceSynchronize() << std::endl;
}
]]

local function with_nvcc(name, body) test(name, body, t.toolkit_program "nvcc", "nvcc") end

local function program(value) return t.folder { ["p.cu"] = PROGRAM, ["value.h"] = "#define VALUE " .. value } end

describe("nvcc #slow", function()
  test("loads the kernels of a whole program, with their checks and their globals", function()
    local spec = { file = program(7) .. "/p.cu", compiler = "nvcc", kernels = { "store", "deep::add<double>" } }
    local module, out, x = t.own(gpu.module(spec)), t.alloc("i32", 1), t.of("f64", { 1, 2 })
    local add = t.own(module:kernel "deep::add<double>")
    t.own(module:kernel "store"):launch(t.ONE, out)
    add:launch({ grid = 1, block = 2 }, x, 0.5)
    assert.same({ 7, { 4.5, 5.5 }, { 3 } }, { out:at(0), x:get(), t.own(module:global "total"):get() })
    t.raises(function() add:launch(t.ONE, out, 1) end, "argument 1 (double*)", "a buffer of f64")
    t.contains(add:sass(), "DFMA")
    assert.is_nil(add:sass():find("store"))
    local cubin = t.write(t.folder() .. "/k.cubin", add.cubin)
    local again = t.own(gpu.kernel { file = cubin, name = "deep::add<double>", params = { "f64*", "f64" } })
    assert.same({ add.cubin, add:sass() }, { again.cubin, again:sass() })
  end, t.on_gpu and t.toolkit_program "nvcc" and t.toolkit_program "nvdisasm", "a GPU, nvcc and nvdisasm")

  with_nvcc("is cached until a header changes, even one that a macro names, in a folder of any name #slow", function()
    local home = t.folder()
    local folder = home .. "/a b,$(touch ran)`touch ran`\"é'"
    assert(require("lfs").mkdir(folder))
    local source = '\xEF\xBB\xBF#define NAME "value.h"\n' .. PROGRAM:gsub('"value.h"', "NAME")
    t.write(folder .. "/p.cu", (source:gsub("\n", "\r\n")))
    t.write(home .. "/cc", '#!/bin/sh\necho >>"$0.calls"\nexec g++ "$@"\n')
    t.shell("chmod +x cc && mkdir 't m,p'", home)
    local format = 'print(gpu.compile { file = %q, compiler = "nvcc", arch = "sm_90", options = { %q } }.ptx)'
    local code = format:format(folder .. "/p.cu", "-ccbin=" .. home .. "/cc")
    local env = { GPULUA_CACHE = home .. "/cache", TMPDIR = home .. "/t m,p" }
    local function compiles(value)
      os.remove(home .. "/cc.calls")
      t.ends(t.run { "-e", code, folder = home, env = env }, 0, value)
      return t.read(home .. "/cc.calls") ~= nil
    end
    t.write(folder .. "/value.h", "#define VALUE 12345")
    assert.same({ true, false }, { compiles "12345", compiles "12345" })
    t.write(folder .. "/value.h", "#define VALUE 54321")
    assert.is_true(compiles "54321")
    assert.same({ "" }, { t.shell("ls -A 't m,p'", home).out, t.read(home .. "/ran") })
  end)

  with_nvcc("reads options as nvcc does, and is not misled by the names of a folder's files #slow", function()
    local folder = t.folder {
      ["main.cu"] = '#include <vector>\n#include "kernel.cu"',
      ["kernel.cu"] = '#include "a.h"\n#include "b.h"\n__global__ void k(int *x) { *x = A + B + C + D + E + F; }',
      vector = "a program", ["a/a.h"] = "#define A 100000", ["b/b.h"] = "#define B 20000",
    }
    local options = { ("-I%s/a,%s/b"):format(folder, folder), "-DC=3000,D=400", "-Xcompiler", "-DE=50" }
    table.move({ "--options-file", folder .. "/flags" }, 1, 2, #options + 1, options)
    for digit = 6, 7 do
      t.write(folder .. "/flags", "-DF=" .. digit)
      local built = gpu.compile { file = folder .. "/main.cu", compiler = "nvcc", arch = "sm_90", options = options }
      t.contains(built.ptx, "12345" .. digit)
    end
  end)

  with_nvcc("takes defines and options, and reports errors at their lines #slow", function()
    local spec = { source = "\n__global__ void select(int *x) { *x = N; }", compiler = "nvcc", arch = "sm_90a" }
    t.raises(function() gpu.compile(spec) end, "does not compile with nvcc", '<source>(2): error: identifier "N"')
    spec.defines, spec.options = { N = "(1, 4242)", out = 0 }, { "-Xptxas", "-v" }
    local built = gpu.compile(spec)
    t.contains(built.ptx .. built.log, "4242", "sm_90a", "registers")
    spec.kernels = { "choose" }
    t.raises(function() gpu.compile(spec) end, "has no kernel 'choose'")
  end)

  test("needs a CUDA device for a program, and a compiler must be one that exists #slow", function()
    local host, file = t.own(gpu.device("host"):new_context()), program(1) .. "/p.cu"
    t.raises(function() host:kernel { file = file, name = "store" } end, "<<<>>>", "need a CUDA device")
    t.raises(function() host:kernel { file = file, compiler = "gcc" } end, 'compiler must be "nvrtc" or "nvcc"')
  end)
end)

describe("sass", function()
  test("shows one kernel's machine code, or all #slow", function()
    local built = gpu.compile { file = t.root .. "/tests/fixtures/hopper.cu", arch = "sm_90a" }
    t.contains(built:sass(), "QGMMA", "UTMALDG")
    t.contains(built:sass "multiply", "QGMMA")
    assert.is_nil(built:sass("load"):find("QGMMA"))
    local spec = { source = "template <class T, int N> __global__ void k(T *x) { *x *= 3; }", arch = "sm_90" }
    spec.kernels = { "k<size_t,1+1>", "k<double,2>" }
    t.contains(gpu.compile(spec):sass "k<double,2>", "DMUL")
    assert.is_nil(gpu.compile(spec):sass("k<size_t,1+1>"):find "DMUL")
    t.raises(function() built:sass "absent" end, "no kernel 'absent'")
    t.raises(function() gpu.compile({ source = "", arch = "compute_90" }):sass() end, "sass needs a cubin")
  end, t.toolkit and t.toolkit_program "nvdisasm", "the CUDA Toolkit and nvdisasm")
end)
