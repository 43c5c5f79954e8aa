-- Host functions of plain C++, on the host device. host_launcher_spec.lua has those that use a GPU.
local t = require "support"
local test = t.tests(it, pending)

local host = gpu.device("host"):context()

local function load(source, name, spec)
  spec = spec or {}
  spec.source, spec.name = source, name
  return t.own(host:host_function(spec))
end

local function of(type, values) return t.own(host:alloc(type, #values)):set(values) end

local SUM = [[
template <class T> double sum(const T *in, int n, cudaStream_t) {
  double total = 0;
  for (int i = 0; i < n; i++) total += in[i];
  return SCALE * total;
}
int missing(int);
int main() { return missing(1); }
]]

local STEP = [[
#include <time.h>
// Takes 2 ms on the given data, and no time on its own output.
void step(int *x, cudaStream_t) {
  if (*x == 1) { timespec wait = { 0, 2000000 }; nanosleep(&wait, nullptr); }
  *x = 3 * *x + 1;
}]]

describe("a host function #slow", function()
  test("is called with checked arguments, gives its result, and ignores main", function()
    local sum, x = load(SUM, "sum<float>", { defines = { SCALE = 2 } }), of("f32", { 1, 2, 3.5 })
    assert.equal(13, sum(x, 3))
    assert.equal(6, t.own(sum:bind(x, 2))())
    assert.equal("host function sum<float>(float const*, int) on host", tostring(sum))
    t.raises(function() sum(of("f64", { 1 }), 1) end, "argument 1 (float const*) of sum<float>", "a buffer of f32")
    t.raises(function() sum(x, 1.5) end, "argument 2 (int)")
    t.raises(function() sum:bind(x) end, "takes 2 arguments, got 1")
    t.raises(function() sum(x, 3, host.default_stream) end, "takes 2 arguments, got 3")
  end)

  test("sees the work queued before it, and a bound call keeps what it uses", function()
    local sum, x = load(SUM, "sum<int>", { defines = { SCALE = 1 } }), of("i32", { 0 })
    local spin, side = t.own(host:kernel { source = t.SPIN, name = "spin" }), t.own(host:stream())
    local bound = t.own(sum:bind(x, 1))
    spin:launch(t.ONE, x, 7, 0.02)
    assert.equal(7, sum(x, 1))
    spin:launch({ grid = 1, block = 1, stream = side }, x, 9, 0.02)
    sum:close()
    x:close()
    assert.equal(9, bound(side))
    t.raises(function() sum(x, 1) end, "the host function is closed")
    t.raises(function() bound(t.own(host.device:new_context()).default_stream) end, "another context")
  end)

  test("takes structs and references, and gives each kind of scalar", function()
    local source = [[
      struct Range { float low, high; const short *table; };
      enum class Mode : unsigned char { a, b = 200 };
      namespace n { Mode f(const Range &range, unsigned long &size, bool &flag, const double &by, Range copy) noexcept {
        size = size * 2 + range.table[1], flag = !flag && copy.high * by == 6;
        return Mode::b;
      } }
      const short *next(const short *p) { return p + 1; }
      long double third() { return 1.0L / 3; }
      Range whole(void) { return {}; }]]
    local Range = gpu.struct { { "low", "f32" }, { "high", "f32" }, { "table", "i16*" } }
    local table = of("i16", { 1, 5 })
    local range = Range { high = 3, table = table }
    local bound = t.own(load(source, "n::f"):bind(range, 1 << 40, false, 2, range))
    assert.same({ 200, (2 << 40) + 5, true }, { bound() })
    assert.same({ 200, (2 << 40) + 5, true }, { bound() })
    assert.equal(table.address + 2, load(source, "next")(table))
    assert.equal(1 / 3, load(source, "third")())
    assert.equal(0, select("#", load(source, "whole")()))
  end)

  test("is chosen among overloads, and refused with the reason", function()
    local source = [[
      #include <vector>
      static int f(float *, int) { return 1; }
      static long f(int *) { return -2; }
      void g(int, const std::vector<int> &) {}]]
    assert.equal(-2, load(source, "f(int *)")(gpu.null))
    t.raises(function() load(source, "f") end, "has no function 'f'", "an overload its parameters")
    t.raises(function() load(source, "h") end, "has no function 'h'")
    t.raises(function() load(source, "g") end, "parameter 2 (std::vector<int", "cannot be passed")
    t.raises(function() load("\nint f() { return y; }", "f") end, "<source>:2", "was not declared")
    t.raises(function() load("int g(); int f() { return g(); }", "f") end, "undefined reference to `g()'")
    t.raises(function() load(source, "f(); int x") end, "is not the name of a function")
    t.raises(function() load(source) end, "name must be a string")
    t.raises(function() load(source, "g", { library = {} }) end, "unknown option 'library'", "libraries")
    t.raises(function() load(source, "g", { compiler = "nvrtc" }) end, "NVRTC compiles only device code")
  end)

  test("may lie beside kernels, or have names of its own that CUDA has too", function()
    local kernel = "__global__ void k(float4 *x) { x[threadIdx.x].x = 1; }\n"
    assert.equal(16, load(kernel .. "int f() { return sizeof(float4); }", "f")())
    assert.equal(2, load("__host__ __device__ __forceinline__ int f() { return max(1, 2); }", "f")())
    assert.equal(1, load("struct float4 { char c; }; __host__ __device__ int f() { return sizeof(float4); }", "f")())
    t.raises(function() load(kernel .. "void f() { k<<<1, 1>>>(0); }", "f") end, "a <<<>>> launch needs a CUDA device")
  end)

  test("raises its exceptions, and works on afterwards", function()
    local f = load([[
      #include <stdexcept>
      int f(int how) {
        if (how == 1) throw std::range_error("100% too far");
        if (how == 2) throw "plain text";
        if (how == 3) throw 3;
        return 4;
      }]], "f")
    t.raises(function() f(1) end, "f threw an exception: 100% too far")
    t.raises(function() f(2) end, "plain text")
    t.raises(function() f(3) end, "not a std::exception")
    t.raises(function() gpu.measure(t.own(f:bind(1))) end, "too far")
    assert.equal(4, f(0))
  end)

  test("has static variables of its own at each load", function()
    local source = "template <int N> inline int count() { static int calls; return ++calls; }"
    local first, second = load(source, "count<1>"), load(source, "count<1>")
    assert.same({ 1, 2, 1 }, { first(), first(), second() })
  end)

  test("is unloaded when it is closed, and no later one gets its addresses", function()
    local source = [[
      static struct Owner { int *gone; ~Owner() { ++*gone; } } owner;
      void *f(int *gone) { owner.gone = gone; return &owner; }]]
    local gone, seen = of("i32", { 0 }), {}
    for count = 1, 5 do
      local f = load(source, "f")
      local address = f(gone)
      f:close()
      assert.same({ count }, { gone:at(0), seen[address] })
      seen[address] = true
    end
  end)

  test("links libraries, and is built again when one of them or a header changes", function()
    local folder = t.folder { ["f.cpp"] = '#include "h.h"\nint g();\nint f() { return g() + H; }' }
    local function value(spec, g, h)
      t.write(folder .. "/h.h", "#define H " .. h)
      t.write(folder .. "/g.cpp", ("int g() { return %d; }"):format(g))
      t.ends(t.shell("g++ -fPIC -c g.cpp && rm -f libg.a && ar rc libg.a g.o", folder), 0)
      spec.file, spec.name = folder .. "/f.cpp", "f"
      return t.own(host:host_function(spec))()
    end
    local by_path = { libraries = { folder .. "/libg.a" } }
    local by_name = { libraries = { "g" }, options = { "-L", folder } }
    local by_option = { options = { "-L" .. folder, "-lg", "-lineinfo" } }
    local by_linker = { options = { "-Wl," .. folder .. "/g.o" } }
    for _, spec in ipairs { by_path, by_name, by_option, by_linker } do
      assert.same({ 11, 12, 22 }, { value(spec, 1, 10), value(spec, 2, 10), value(spec, 2, 20) })
    end
    t.raises(function() value({ libraries = { "absent" } }, 1, 1) end, "cannot find -labsent")
  end)

  test("never gets another shared library in place of the one that it names", function()
    local folder = t.folder { ["g.c"] = "int g() { return N; }" }
    local function build(file, n)
      t.ends(t.shell(("g++ -shared -fPIC -DN=%d -Wl,-soname,libg.so.1 g.c -o %s"):format(n, file), folder), 0)
    end
    build("liba.so", 1)
    build("libb.so", 2)
    local script = [[
      local function show(file)
        local spec = { source = "int g(); int f() { return g(); }", name = "f", libraries = { file } }
        print(select(2, pcall(function() return "value " .. gpu.host_function(spec)() end)))
      end
      show "liba.so"; show "liba.so"; show "libb.so"
      assert(os.rename("libb.so", "liba.so"))
      show "liba.so"]]
    local result = t.ends(t.script(script, { folder = folder }), 0, "value 1\nvalue 1\n", "libb.so cannot be used")
    t.contains(result.out, "liba.so, which also has the soname libg.so.1", "liba.so has changed since")
  end)

  test("is found beside templates, macros and the standard library's functions of its name", function()
    local source = [[
      #include <cstdlib>
      #include <numeric>
      namespace { int random(int) { return 0; } }
      using namespace std;
      #define enter 1
      #define roles 2
      int reduce(float *) { return 1; }
      template <int N, class T> long f(T *, T) { return N; }
      short f(float *, int &) { return 2; }
      int g(int) { return 3; }
      int g(int, int = 0) { return 4; }]]
    assert.equal(1, load(source, "reduce(float *)")(gpu.null))
    t.raises(function() load(source, "random") end, "an overload its parameters") -- and is not the C library's
    assert.same({ 2, 5 }, { load(source, "f(float *, int &)")(gpu.null, 5) })
    assert.equal(7, load(source, "f<7>(int *, int)")(gpu.null, 0))
    assert.equal(3, load(source, "::g(int)")(0))
    t.raises(function() load(source, "f(float *, long &)") end, "has no function 'f(float *, long &)'")
  end)

  test("takes the C++11 of an old makefile as C++14", function()
    assert.equal(201402, load("long f() { return __cplusplus; }", "f", { options = { "-std=c++11" } })())
  end)

  test("can use OpenMP, whose threads outlast it", function()
    local source = "int f() { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+: n)\nn++; return n; }"
    local script = ([[for _ = 1, 5 do
      local f <close> = gpu.host_function { source = %q, name = "f", options = { "--compiler-options", "-fopenmp" } }
      io.write(f())
    end]]):format(source)
    t.ends(t.script(script), 0, "33333")
  end)

  test("is a body that is timed on the data that it was given", function()
    local x = of("i32", { 1 })
    local step = t.own(load(STEP, "step"):bind(x))
    for _, timer in ipairs { "events", "kernel", "wall" } do
      local result = gpu.measure(step, { timer = timer, samples = 6, cache = "warm" })
      assert.is_true(result.min >= 2e-3 and result.restored and not t.warning(result, "gate"))
      assert.equal(4, x:at(0))
      x:fill(1)
    end
    local f = load(STEP, "step")
    local both = gpu.compare({ { "bound", step }, { "called", function() f(x) end } }, { samples = 6, cache = "warm" })
    assert.is_true(both.bound.min >= 2e-3 and both.called.min >= 2e-3)
  end)

  test("is recorded in a capture and in a task, and runs with them", function()
    local x, step = of("i32", { 9 }), load(STEP, "step")
    local graph = t.own(host:capture(function()
      x:fill(2)
      step(x)
    end))
    local flow = t.own(host:tasks()):task { rw = x, run = t.own(step:bind(x)) }
    assert.equal(9, x:at(0))
    step:close()
    graph()
    flow()
    flow()
    assert.equal(67, x:at(0))
  end)

  test("fails only its own point when it crashes or exits, and is built by prepare", function()
    local result = t.script([[
      local source = "#include <stdlib.h>\n"
        .. "int f(int how) { if (how == 2) *(volatile int *)8 = 0; if (how == 3) exit(0); return how * N; }"
      gpu.sweep {
        name = "s", axes = { { how = { 1, 2, 3, 4 } } },
        prepare = function() return gpu.host_function { source = source, name = "f", defines = { N = 10 } } end,
        run = function(p, f) return { value = f(p.how) } end,
      }]])
    t.ends(result, 1, "f called exit(0)")
    assert.same({ "ok", "failed", "failed", "ok" }, t.column(result.rows, "status"))
    assert.equal(40, result.rows[4].values.value)
    t.ends(t.script 'gpu.host_function { source = "#include <stdlib.h>\\nvoid f() { exit(0); }", name = "f" }()', 1)
  end)

  test("is built once for all the workers that ask at the same time", function()
    local folder = t.folder { ["g++"] = '#!/bin/sh\necho >>builds; sleep 0.3; exec g++ "$@"' }
    t.ends(t.shell("chmod +x g++", folder), 0)
    local script = [[print(table.unpack(gpu.parallel_for(1, 4, function()
      return gpu.host_function { source = "int f() { return 7; }", name = "f" }()
    end, { workers = 4 })))]]
    local env = { GPULUA_CXX = folder .. "/g++", GPULUA_CACHE = folder .. "/cache" }
    t.ends(t.script(script, { folder = folder, env = env }), 0, "7\t7\t7\t7")
    assert.equal("\n", t.read(folder .. "/builds"))
  end)

  test("is built where TMPDIR has a per cent sign", function()
    local folder = t.folder { ["100%/empty"] = "" }
    local env = { TMPDIR = folder .. "/100%", GPULUA_CACHE = folder .. "/cache" }
    local script = 'print(gpu.host_function { source = "int f() { return 7; }", name = "f" }())'
    t.ends(t.script(script, { env = env }), 0, "7")
  end)

  test("is cached though its options have the path of a compiler", function()
    local folder = t.folder { ["g++"] = '#!/bin/sh\necho >>runs; exec g++ "$@"' }
    t.ends(t.shell("chmod +x g++", folder), 0)
    local script = 'gpu.host_function { source = "void f() {}", name = "f", options = { "-ccbin", %q } }'
    local function run()
      t.ends(t.script(script:format(folder .. "/g++"), t.pretending { folder = folder, out = false }), 0)
      return t.read(folder .. "/runs")
    end
    local first = run()
    assert.is_truthy(first and #first > 0)
    assert.equal(first, run())
  end, t.has_nvcc(), "nvcc")

  test("is built by nvcc for a GPU, with its signature, in a folder of any name", function()
    local folder = t.folder { ["a, b$/h.cuh"] = "typedef float real;", ["f.cu"] = [[
      #include "h.cuh"
      __global__ void k(real *x) {
      #pragma unroll N
        for (int i = 0; i < 4; i++) x[i] = N * gpulua_nanoseconds();
      }
      template <class F> __global__ void apply(F f) { f(); }
      void other(real *x) { apply<<<1, 1>>>([=] __device__() { *x = 0; }); }
      cudaError_t f(real *x, cudaStream_t s, int &n) { k<<<n, 1, 0, s>>>(x); return cudaStreamSynchronize(s); }]] }
    local script = 'print(gpu.host_function { file = "f.cu", name = "f", defines = { N = 1 }, include = { "a, b$" } })'
    local function run() return t.script(script, t.pretending { folder = folder, out = false }) end
    t.ends(run(), 0, "host function f(float*, int&) on cuda:0")
    t.write(folder .. "/a, b$/h.cuh", "typedef double real;")
    t.ends(run(), 0, "f(double*, int&)")
  end, t.has_nvcc(), "nvcc")
end)
