-- The line that each of a program's operations gets: from DWARF, from Python and from OpenACC.
local programs = require "programs"
local t = require "support"
local test = t.tests(it, pending)

local function needs(program, name, body)
  local has = programs.toolkit() and t.shell("command -v " .. program).status == 0
  test(name, body, has, "the CUDA Toolkit and " .. program)
end

local CALLERS = [[
static inline __attribute__((always_inline)) void inlined(void) {
  LAUNCH("spin", 1000); // inlined
}
__attribute__((noinline)) void varying(int size, int which) {
  volatile char *room = alloca(size);
  room[0] = 0;
  if (which)
    LAUNCH("spin", 1000); // odd
  else
    LAUNCH("spin", 2000); // even
}
__attribute__((noinline)) void deep(int depth) {
  if (depth)
    deep(depth - 1);
  else
    LAUNCH("spin", 1000); // deep
  usleep(0);
}
int main(void) {
  start();
  for (int i = 0; i < 30; i++) {
    inlined();
    varying(16 + 64 * (i % 7), i % 3 == 0);
    deep(10 * i);
  }
  SYNC();
}
]]
local CALLS = { inlined = 30, odd = 10, even = 20, deep = 30 }

describe("native lines", function()
  needs("cc", "are right through inlining, recursion and frames of varying size #slow", function()
    for _, flags in ipairs { "-g", "-g -O2 -no-pie", "-g1 -O2 -gdwarf-4 -gz", "-g -O2 -gsplit-dwarf" } do
      local result = t.ends(programs.profile(programs.build(CALLERS, flags)), 0)
      assert.same(programs.marked("main.c", CALLERS, CALLS), programs.lines(result.rows.spin), flags)
      assert.is_nil(result.err:find("gpulua: "), result.err)
    end
  end)

  needs("cc", "are right beside an old return address in an aligned frame's padding", function()
    local source = [[
__attribute__((noinline)) void aligned(const char *name) {
  volatile char room[64] __attribute__((aligned(64))); room[0] = 0; run(name); room[1] = 0;
}
]]
    local library = programs.build('void run(const char *name) { if (!module) start(); LAUNCH(name, 1000); SYNC(); }\n'
      .. source, "-O2 -shared -fPIC") .. "/program"
    local main = [[
void aligned(const char *name);
__attribute__((noinline)) void one(void) { volatile char x[24]; x[0] = 0; aligned("spin"); x[0] = 1; }
__attribute__((noinline)) void two(void) { volatile char x[8]; x[0] = 0; aligned("other"); x[0] = 1; }
void (*volatile functions[])(void) = {one, two};
volatile int count = 6;
__attribute__((noinline)) void both(void) { for (int i = 0; i < count; i++) functions[i % 2](); }
int main(void) { for (int i = 0; i < 4; i++) { *(volatile char *)alloca(8) = 0; both(); } }
]]
    local rows = t.ends(programs.profile(programs.build(main, "-g -O2 " .. t.quote(library))), 0).rows
    assert.same({ ["main.c:2"] = 12 }, programs.lines(rows.spin))
    assert.same({ ["main.c:3"] = 12 }, programs.lines(rows.other))
  end)

  needs("cc", "are those of a library that has taken the address of a closed one", function()
    local function plugin(before)
      local source = "void run(CUfunction spin) { LAUNCH_ON(NULL, spin, 1, 1000); }"
      return programs.build(before .. source, "-g -O2 -shared -fPIC") .. "/program"
    end
    local folder = programs.build [[
int main(int count, char **words) {
  start();
  for (int i = 1; i < count; i++) {
    void *plugin = dlopen(words[i], RTLD_NOW);
    ((void (*)(CUfunction))dlsym(plugin, "run"))(find(i == 1 ? "spin" : "other"));
    dlclose(plugin);
  }
  SYNC();
}]]
    local rows = t.ends(programs.profile(folder, { "./program", plugin "", plugin "\n" }), 0).rows
    assert.same({ 1, 2 }, { rows.spin.values.line, rows.other.values.line })
  end)

  needs("objcopy", "come from a separate file of debug information", function()
    local folder = programs.build(CALLERS)
    local split = "objcopy --only-keep-debug program p.debug && objcopy -S --add-gnu-debuglink=p.debug program"
    t.ends(t.shell(split, folder), 0)
    assert.same(programs.marked("main.c", CALLERS, CALLS), programs.lines(programs.profile(folder).rows.spin))
  end)

  needs("strip", "are functions without debug information, with advice", function()
    local folder = programs.build(CALLERS, "-O2")
    local result = t.ends(programs.profile(folder), 0)
    assert.same({ main = 30, varying = 30, deep = 30 }, programs.lines(result.rows.spin))
    t.contains(result.err, "there is no debug information in /", "/program. Compile with -g")
    t.shell("strip program", folder)
    assert.same({ program = 90 }, programs.lines(programs.profile(folder).rows.spin))
  end)

  needs("cc", "are never those of a binary that has been built again since", function()
    local folder = programs.build(CALLERS)
    programs.build("\n\n" .. CALLERS, nil, folder .. "/" .. (t.shell("mkdir new", folder) and "new"))
    local result = t.ends(programs.profile(folder, { "sh", "-c", "./program && mv new/program ." }), 0)
    assert.same({ program = 90 }, programs.lines(result.rows.spin))
    t.contains(result.err, "/program, which changed or went")
  end)

  needs("cc", "are the caller's, for a library that is not the user's or has no debug information", function()
    local library = "void run(void) { if (!module) start(); LAUNCH(\"spin\", 1000); SYNC(); }\n"
    local main = "void run(void);\nint main(void) {\n  for (int i = 0; i < 2; i++) {\n    run(); // one\n"
      .. "    run(); // two\n  }\n}\n"
    for name, flags in pairs { ["libcublasLt.so"] = "-g", ["libmine.so"] = "-O2", ["libaccel.so"] = "-g" } do
      local path = programs.build(library, flags .. " -shared -fPIC") .. "/"
      assert(os.rename(path .. "program", path .. name))
      local result = t.ends(programs.profile(programs.build(main, "-g " .. t.quote(path .. name))), 0)
      local expected = name == "libaccel.so" and { ["main.c:1"] = 4 }
        or programs.marked("main.c", main, { one = 2, two = 2 })
      assert.same(expected, programs.lines(result.rows.spin), name)
    end
  end)

  local CUDA = [[
__device__ void wait(unsigned long long time) { __nanosleep(time); }
__global__ void plain(unsigned long long time) { wait(time); }
static __global__ void local(unsigned long long time) { wait(time); }
namespace tools {
template <typename T> __global__ void scale(unsigned long long time) { wait(time); }
struct solver {
  __attribute__((noinline)) void scale() {
    tools::scale<float><<<2, 64>>>(1000); // scale
    cudaDeviceSynchronize();
  }
};
}
int main() {
  plain<<<1, 32>>>(1000); // plain
  local<<<1, 32>>>(1000); // local
  tools::solver().scale();
  void *arguments[] = {new unsigned long long(1000)};
  cudaLaunchKernel(plain, 1, 32, arguments); // call
  return cudaDeviceSynchronize();
}
]]

  needs("nvcc", "are those of <<<>>>, and not of the kernel or of nvcc's stubs #slow", function()
    local folder = t.folder { ["main.cu"] = CUDA }
    local driver = t.on_gpu and "-arch=native" or "-cudart none " .. programs.DRIVER
    for _, flags in ipairs { "-g", "-g -O3", "-O0", t.on_gpu and "-g -rdc=true" or nil } do
      t.ends(t.shell(("nvcc %s main.cu -o program %s"):format(flags, driver), folder), 0)
      local rows, found = t.ends(programs.profile(folder), 0).rows, {}
      for _, name in ipairs { "plain", "local", "tools::scale<float>" } do
        found[#found + 1] = programs.lines(rows[name])
      end
      assert.same(flags == "-O0" and { { main = 2 }, { main = 1 }, { ["tools::solver::scale"] = 1 } } or {
        programs.marked("main.cu", CUDA, { plain = 1, call = 1 }),
        programs.marked("main.cu", CUDA, { ["local"] = 1 }),
        programs.marked("main.cu", CUDA, { scale = 1 }),
      }, found, flags)
    end
  end)

  local FORTRAN = [[
module heat
  interface
    subroutine run() bind(c)
    end subroutine
  end interface
contains
  subroutine advance()
    call run() ! advance
    print *, "done"
  end subroutine
end module
program main
  use heat
  call advance()
end program
]]

  needs("gfortran", "are Fortran's too", function()
    local folder = programs.build('void run(void) { start(); LAUNCH("spin", 1000); SYNC(); }', "-shared -fPIC")
    t.write(folder .. "/heat.f90", FORTRAN)
    t.ends(t.shell("mv program librun.so && gfortran -g heat.f90 $PWD/librun.so -o program "
      .. programs.DRIVER, folder), 0)
    local values = t.ends(programs.profile(folder), 0).rows.spin.values
    assert.same({ "advance", programs.line(FORTRAN, "advance") }, { values.func, values.line })
  end)
end)

describe("Python lines", function()
  local PYTHON = os.getenv("GPULUA_TEST_PYTHON") or "python3"
  local LIBRARY = [[
import ctypes
_native = ctypes.CDLL("./program")
def launch():
    _native.run()
def launch_holding_the_lock():
    ctypes.PyDLL("./program").run()
def apply(function):
    function()
    launch()
def on_autograd_thread():
    _native.run_on_thread()
    _native.call_on_thread(ctypes.CFUNCTYPE(None)(eval("lambda: launch()")))
]]
  local NATIVE = [[
void run(void) { if (!module) start(); OK(cuCtxSetCurrent(context)); LAUNCH("spin", 1000); SYNC(); }
static void *named(void *unused) { pthread_setname_np(pthread_self(), "pt_autograd_0"); run(); return NULL; }
static void (*callback)(void);
static void *calling(void *unused) { pthread_setname_np(pthread_self(), "pt_autograd_0"); callback(); return NULL; }
void call_on_thread(void (*function)(void)) {
  pthread_t thread; callback = function; pthread_create(&thread, NULL, calling, NULL); pthread_join(thread, NULL);
}
void run_on_thread(void) { pthread_t thread; pthread_create(&thread, NULL, named, NULL); pthread_join(thread, NULL); }
]]

  local function profile(source, ...)
    local folder = t.folder {
      ["site-packages/library.py"] = LIBRARY,
      ["site-packages/torch/__init__.py"] = "",
      ["site-packages/torch/autograd/__init__.py"] = "import library\ndef backward(): library.on_autograd_thread()",
      ["site-packages/tool/__main__.py"] = source,
      ["main.py"] = source,
    }
    local words = { PYTHON, ... }
    words[2], words.env = words[2] or "main.py", { PYTHONPATH = folder .. "/site-packages" }
    return t.ends(programs.profile(programs.build(NATIVE, "-shared -fPIC", folder), words), 0)
  end

  needs(PYTHON, "are the user's innermost, through libraries, generators, exceptions and threads", function()
    local source = [[
import threading, weakref, library, torch.autograd
def first():
    library.launch() # first
def steps():
    for _ in range(2):
        try:
            yield
        except KeyError:
            library.launch() # thrown
        library.launch() # resumed
def fails():
    raise ValueError
def frees():
    local = set()
    return weakref.ref(local)
def early(go):
    go.wait()
    library.launch() # early
go = threading.Event()
old = threading.Thread(target=early, args=(go,))
old.start()
first()
go.set()
old.join()
generator = steps()
next(generator)
library.launch() # between
generator.throw(KeyError)
list(generator)
try:
    fails()
except ValueError:
    library.launch() # caught
for _ in range(300):
    library.apply(first) # applied
new = threading.Thread(target=first)
new.start()
new.join()
exec("library.launch()") # executed
torch.autograd.backward() # backward
assert frees()() is None
]]
    local calls = { first = 302, thrown = 1, resumed = 2, early = 1, between = 1, caught = 1, applied = 300 }
    calls.executed, calls.backward = 1, 2
    local result = profile(source)
    assert.same(programs.marked("main.py", source, calls), programs.lines(result.rows.spin))
    assert.is_nil(result.err:find("gpulua: "), result.err)
  end)

  needs(PYTHON, "start with the first call, from any thread, with the GIL held or not", function()
    for _, call in ipairs { "launch", "launch_holding_the_lock" } do
      local source = "import library, threading\ndef work():\n    library.%s()\nthreading.Thread(target=work).start()\n"
      assert.same({ ["main.py:3"] = 1 }, programs.lines(profile(source:format(call)).rows.spin))
    end
    assert.same({ ["<string>:2"] = 1 }, programs.lines(profile("", "-c", "import library\nlibrary.launch()").rows.spin))
  end)

  needs(PYTHON, "are those of an installed package that is itself the program", function()
    local result = profile("import library\nlibrary.launch()", "-m", "tool")
    assert.same({ ["__main__.py:2"] = 1 }, programs.lines(result.rows.spin))
  end)

  needs(PYTHON, "are not borrowed by a thread that no backward pass is waiting for", function()
    local result = profile "import library\nlibrary.launch()\nlibrary.on_autograd_thread()"
    assert.equal(1, programs.lines(result.rows.spin)["main.py:2"])
    assert.is_nil(result.err:find("main.py:3"), result.err)
  end)

  needs(PYTHON, "keep no local alive in a forked child", function()
    t.contains(profile([[
import library, os
class Note:
    def __del__(self): os.write(1, b"freed in %s\n" % (b"parent" if os.getpid() == parent else b"child"))
def work():
    note = Note()
    library.launch()
    return os.fork()
parent = os.getpid()
os.wait() if work() else os._exit(0)
]]).out, "freed in parent", "freed in child")
  end)

  test("follow switches between greenlets", function()
    local source = [[
import greenlet, library
library.launch() # first
def other():
    main.switch()
    library.launch() # other
main, second = greenlet.getcurrent(), greenlet.greenlet(other)
second.switch()
library.launch() # back
second.switch()
]]
    local expected = programs.marked("main.py", source, { first = 1, other = 1, back = 1 })
    assert.same(expected, programs.lines(profile(source).rows.spin))
  end, programs.toolkit() and t.shell(PYTHON .. " -c 'import greenlet'").status == 0, "Python's greenlet")

  needs(PYTHON, "leave the program's own profiler working, and are never stale beside it", function()
    local source = [[
import cProfile, library, sys
def begin():
    library.launch() # before
    assert sys.getprofile() is None
    profile.enable()
def work():
    library.launch() # during
profile = cProfile.Profile()
begin()
work()
profile.disable()
assert any(getattr(entry.code, "co_name", "") == "work" for entry in profile.getstats())
]]
    local lines = programs.lines(profile(source).rows.spin)
    assert.equal(1, lines["main.py:" .. programs.line(source, "before")])
    assert.equal(1, lines["main.py:" .. programs.line(source, "during")] or lines.run)
  end)
end)

describe("regions", function()
  local function outline(folder, device)
    local result = t.ends(t.script([[
      for _, entry in ipairs(gpu.profile_program { "./program" }.entries) do
        if entry.operation == "region" or entry.gpu and entry.depth > 0 then
          print(("%s%d %s %s"):format(("  "):rep(entry.depth - 1), entry.calls,
            entry.name or entry.title, entry.line or "-"))
        end
      end]], programs.on_device { folder = folder, device = t.device.id, stand_in = device == "stand-in" }), 0)
    return result.out
  end

  needs("cc", "are NVTX's ranges, also those from before CUDA starts or that another thread ends", function()
    local folder = programs.build [[
static void *end(void *id) { nvtxRangeEnd(*(nvtxRangeId_t *)id); return NULL; }
int main(void) {
  nvtxRangePushA("early");
  start();
  for (int i = 0; i < 3; i++) {
    nvtxRangePushW(L"stép");
    LAUNCH("spin", 1000);
    nvtxRangePop();
  }
  nvtxRangePop();
  nvtxRangePop();
  nvtxDomainHandle_t domain = nvtxDomainCreateA("own");
  nvtxDomainRangePushEx(domain, &(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
    .messageType = NVTX_MESSAGE_TYPE_REGISTERED, .message.registered = nvtxDomainRegisterStringA(domain, "outer")});
  nvtxRangeId_t id = nvtxRangeStartA("started");
  LAUNCH("other", 1000);
  nvtxDomainRangePop(domain);
  pthread_t thread;
  pthread_create(&thread, NULL, end, &id);
  pthread_join(thread, NULL);
  LAUNCH("spin", 1000);
  SYNC();
}]]
    local nested = "1 early -\n  3 stép 6\n    3 spin 7\n"
    assert.equal(nested .. "1 outer 13\n  1 started 15\n    1 other 16\n0 started -\n1 spin 21\n", outline(folder))
    assert.is_truthy(programs.profile(folder).err:find(" 3 +main.c:6 +  stép\n"))
  end)

  needs("cc", "share a name if many differ only in a number, and leave room for later ones #slow", function()
    local folder = programs.build [[
int main(void) {
  start();
  for (int i = 0; i < 50000; i++) {
    char name[32];
    sprintf(name, "step %d", i);
    nvtxRangePushA(name); LAUNCH("spin", 1); nvtxRangePop();
  }
  nvtxRangePushA("layer 2"); LAUNCH("other", 1); nvtxRangePop();
  SYNC();
}]]
    assert.equal("50000 step # 6\n  50000 spin 6\n1 layer # 8\n  1 other 8\n", outline(folder))
  end)

  needs("cc", "list a graph's kernels under its launch, and do not count their capture", function()
    local folder = programs.build [[
int main(void) {
  start();
  CUstream stream; CUgraph graph; CUgraphExec executable;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < 3; i++) LAUNCH_ON(stream, find(i < 2 ? "spin" : "other"), 1, 1000);
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiate(&executable, graph, 0));
  for (int i = 0; i < 5; i++)
    OK(cuGraphLaunch(executable, stream));
  SYNC();
}]]
    assert.equal("5 graph launch 10\n  10 spin 10\n  5 other 10\n", outline(folder))
    local result = programs.profile(folder)
    assert.same({ ["main.c:10"] = 10 }, programs.lines(result.rows.spin))
    assert.is_truthy(result.err:find(" 5 +main.c:10 +graph launch\n[^\n]* 10 +spin\n"), result.err)
  end)

  needs("cc", "are OpenACC's constructs, with the lines and variables that its runtime gives", function()
    local runtime = [[
#include <acc_prof.h>
static acc_prof_callback callbacks[acc_ev_last];
void acc_prof_register(acc_event_t event, acc_prof_callback call, acc_register_t mode) { callbacks[event] = call; }
static void tell(acc_event_t event, int line, const char *variable) {
  acc_prof_info info = {event, .src_file = "heat.f90", .func_name = "heat", .line_no = line};
  callbacks[event](&info, &(acc_event_info){.data_event = {event, .var_name = variable}}, NULL);
}
int main(void) {
  start();
  CUdeviceptr data; char host[64];
  OK(cuMemAlloc(&data, sizeof host));
  tell(acc_ev_enter_data_start, 70, NULL);
  tell(acc_ev_enqueue_upload_start, 71, "field"); OK(cuMemcpyHtoD(data, host, 64));
  tell(acc_ev_enqueue_upload_end, 71, "field"); tell(acc_ev_enter_data_end, 70, NULL);
  tell(acc_ev_compute_construct_start, 80, NULL); LAUNCH("spin", 1000); tell(acc_ev_compute_construct_end, 80, NULL);
  OK(cuMemcpyDtoH(host, data, 64));
}]]
    assert.equal("1 acc enter data 70\n  1 field 71\n1 acc compute 80\n  1 spin 80\n1 download 1D 16\n",
      outline(programs.build(runtime, "-g -rdynamic")))
  end)

  needs("cc", "are the constructs of GCC's OpenACC, with their lines from DWARF", function()
    local folder = programs.build([[
int main(void) {
  start();
  float x[8];
#pragma acc parallel loop copyout(x)
  for (int i = 0; i < 8; i++)
    x[i] = i;
  LAUNCH("spin", x[7]);
  SYNC();
}]], "-g -fopenacc -foffload=disable")
    assert.equal("1 acc compute 4\n1 spin 7\n", outline(folder))
  end)
end)
