-- Host functions that queue work on a GPU.
local t = require "support"
local test = t.tests(it, pending)
local timing = require "measure.timing"

local SOURCE = [[
#include <unistd.h>
static __global__ void work(int *x, double seconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < seconds * 1e9);
  *x = 2 * *x + 1;
}
enum { GIVEN, DEFAULT, COPIES, ALLOCATES, ALLOCATES_ONCE, UNJOINED, NOTHING, BAD_LAUNCH, BAD_RESULT, RESETS, POOL };
cudaError_t given(int how, int *x, double seconds, int &read, cudaStream_t stream) {
  static void *workspace;
  static cudaStream_t own;
  void *temporary = nullptr;
  if (how == ALLOCATES) usleep(2000), cudaMalloc(&temporary, 256);
  if (how == POOL) cudaMallocAsync(&temporary, 256, stream);
  if (how == ALLOCATES_ONCE && !workspace) cudaMalloc(&workspace, 256);
  if (how == UNJOINED && !own) cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
  if (how == RESETS) cudaDeviceReset();
  if (how == NOTHING) return cudaSuccess;
  work<<<1, how == BAD_LAUNCH ? 5000 : 1, 0, how == DEFAULT ? 0 : how == UNJOINED ? own : stream>>>(x, seconds);
  if (how == COPIES) cudaMemcpy(&read, x, sizeof read, cudaMemcpyDeviceToHost);
  if (how == ALLOCATES) cudaFree(temporary);
  if (how == POOL) cudaFreeAsync(temporary, stream);
  return how == BAD_RESULT ? cudaErrorNotSupported : cudaSuccess;
}
void plain(int *x, double seconds) { work<<<1, 1>>>(x, seconds); }
static __global__ void look(int *used, cudaTextureObject_t texture) {
  unsigned sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  used[sm] = texture ? tex3D<float>(texture, 0, 0, 0) : 1;
}
void looks(int *used, cudaTextureObject_t texture, bool on_default, cudaStream_t stream) {
  int device;
  cudaGetDevice(&device);
  cudaSetDevice(device);
  look<<<4096, 256, 0, on_default ? 0 : stream>>>(used, texture);
}
int on_cpu(const int *x) { return *x; }
]]
local GIVEN, DEFAULT, COPIES, ALLOCATES, ALLOCATES_ONCE, UNJOINED, NOTHING = 0, 1, 2, 3, 4, 5, 6
local BAD_LAUNCH, BAD_RESULT, RESETS, POOL = 7, 8, 9, 10

local NESTED = { name = "f", source = [[
  __global__ void child(int *x) { atomicAdd(x, 1); }
  __global__ void parent(int *x) { child<<<1, 4>>>(x); }
  void f(int *x) { parent<<<1, 3>>>(x); }]] }

local DOT = { name = "dot", libraries = { "cublas" }, source = [[
  #include <cublas_v2.h>
  #include <thrust/execution_policy.h>
  #include <thrust/for_each.h>
  #include <thrust/reverse.h>
  float dot(float *x, const float *y, int n) {
    cublasHandle_t handle;
    float result = 0;
    thrust::reverse(thrust::device, x, x + n);
    thrust::for_each_n(thrust::device, x, n, [] __device__(float &each) { each *= 2; });
    cublasCreate(&handle);
    cublasSdot(handle, n, x, 1, y, 1, &result);
    cublasDestroy(handle);
    return result;
  }]] }

local usable = t.on_gpu and t.has_nvcc()
local function on_gpu(name, body) test(name, body, usable, "a GPU and nvcc") end

local function load(name, context)
  return t.own((context or gpu.context()):host_function { source = SOURCE, name = name })
end

-- Returns a bound call of each kind that only queues work, and their buffer.
local function queuing(seconds)
  local x, given = t.of("i32", { 0 }), load "given"
  local calls = { given:bind(GIVEN, x, seconds, 0), given:bind(DEFAULT, x, seconds, 0), load "plain":bind(x, seconds) }
  for _, call in ipairs(calls) do
    t.own(call)
  end
  return calls, x
end

describe("a host function on a GPU #slow", function()
  setup(function() -- fills the cache on all cores
    local specs = { DOT, NESTED }
    for _, name in ipairs { "given", "plain", "on_cpu", "work", "looks" } do
      specs[#specs + 1] = { source = SOURCE, name = name }
    end
    gpu.parallel_for(1, usable and #specs or 0, function(i)
      pcall(function() gpu.host_function(specs[i]):close() end)
    end)
  end)

  on_gpu("works in order with a stream, whichever stream it uses", function()
    local spin, calls, x = t.kernel(t.SPIN, { name = "spin" }), queuing(5e-3)
    for _, stream in ipairs { gpu.context().default_stream, t.own(gpu.stream()) } do
      for _, call in ipairs(calls) do
        call(stream)
        spin:launch({ grid = 1, block = 1, stream = stream }, x, 10, 1e-2)
        call(stream)
        assert.equal(21, x:get(0, 1, { stream = stream })[1])
      end
    end
    assert.equal(43, load "given"(COPIES, x, 5e-3, 0))
    for _, memory in ipairs { "pinned", "managed" } do
      local y = t.of("i32", { 0 }, { memory = memory })
      spin:launch(t.ONE, y, 5, 5e-3)
      assert.equal(5, load "on_cpu"(y))
    end
    assert.equal(6, load "on_cpu"(t.of("i32", { 6 }, { memory = "pageable" })))
  end)

  on_gpu("does not wait for another stream, and works in any context", function()
    local x, side, given = t.of("i32", { 1 }), t.own(gpu.stream()), load "given"
    local call = t.own(given:bind(GIVEN, x, 0, 0))
    call(side)
    side:sync()
    local release = t.hold(side)
    call(side)
    call()
    assert.same({ 7 }, x:get(0, 1, { stream = gpu.context().default_stream }))
    assert.is_true(release())
    local other = t.own(t.device:new_context())
    local y = t.own(other:alloc("i32", 1)):fill(2)
    assert.equal(5, load("given", other)(COPIES, y, 0, 0))
    t.raises(function() given(GIVEN, y, 0, 0) end, "another context")
  end)

  on_gpu("takes a texture, and keeps to its context's share of the GPU", function()
    local image, used = t.alloc("f32", { 2, 2, 2 }):fill(3), t.alloc("i32", 1024):fill(0)
    local look = t.own(load "looks":bind(used, t.own(gpu.texture(image)), false))
    look()
    image:fill(7)
    look()
    assert.equal(7, used:max())
    local share = t.own(t.device:new_context { sm_count = 8 })
    local seen, looks = t.own(share:alloc("i32", 1024)):fill(0), load("looks", share)
    for _, on_default in ipairs { false, true } do
      local result = gpu.measure(t.own(looks:bind(seen, 0, on_default)), { samples = 3 })
      assert.equal(result.sm_count, seen:sum())
    end
    assert.equal(5, load("given", share)(COPIES, seen:fill(2), 5e-3, 0))
    t.raises(function() share:capture(function() looks(seen, 0, true) end) end, "in a share of the GPU")
  end)

  on_gpu("launches its own kernels after others were closed, used or not", function()
    local x = t.of("i32", { 0 })
    for round = 1, 6 do
      local spec = { name = "f", defines = { N = round % 2 } }
      spec.source = "__global__ void k(int *x) { *x = N; } void f(int *x) { k<<<1, 1>>>(x); }"
      local f <close> = gpu.host_function(spec)
      if round % 3 ~= 1 then
        f(x:fill(-1))
        assert.equal(round % 2, x:at(0))
      end
    end
  end)

  on_gpu("raises what fails, and works on afterwards", function()
    local x, given = t.of("i32", { 0 }), load "given"
    t.raises(function() given(BAD_LAUNCH, x, 0, 0) end, "a launch or a CUDA call that failed", "cudaErrorInvalid")
    t.raises(function() given(BAD_RESULT, x, 0, 0) end, "given returned an error", "cudaErrorNotSupported")
    t.raises(function() given(RESETS, x, 0, 0) end, "cudaDeviceReset")
    t.raises(function() load "work"(x, 0) end, "work is a kernel")
    assert.equal(7, given(COPIES, x, 0, 0))
  end)

  on_gpu("is timed by every timer, on its stream and on the default one", function()
    local methods = { {}, { warmup = 0 }, { timer = "kernel" }, { timer = "wall" }, { replay = "batch" } }
    for _, seconds in ipairs { 4e-6, 3e-4 } do
      local calls = queuing(seconds)
      calls[4] = function() calls[1]() end
      calls[5] = function() calls[3]() end
      for _, call in ipairs(calls) do
        for i, options in ipairs(methods) do
          options.samples = 6
          local result = gpu.measure(call, options)
          assert.is_true(result.min >= seconds and result.min < seconds + 1e-4, result.min)
          assert.is_true(i > 1 or timing.gated(result))
        end
      end
    end
  end)

  on_gpu("is timed with its time on the host if it waits or allocates, and says so", function()
    local x, given = t.of("i32", { 0 }), load "given"
    local function measure(how) return gpu.measure(t.own(given:bind(how, x, 1e-4, 0)), { samples = 6 }) end
    local copying, allocating = measure(COPIES), measure(ALLOCATES)
    t.contains(t.warning(copying, "gate"), "6 of 6", "synchronises")
    t.contains(t.warning(allocating, "gate"), "6 of 6", "allocates")
    assert.is_true(copying.min >= 1e-4 and allocating.min >= 2e-3)
    assert.is_true(timing.gated(measure(ALLOCATES_ONCE)))
    t.raises(function() measure(UNJOINED) end, "a stream of its own")
    t.raises(function() measure(NOTHING) end, "on the CPU")
  end)

  on_gpu("is captured, replayed and made a task, or says why not", function()
    local given, calls, x = load "given", queuing(1e-4)
    local graph = t.own(gpu.capture(function()
      x:fill(1)
      calls[1]()
      given(POOL, x, 0, 0)
    end))
    local flow = t.own(gpu.tasks()):task { rw = x, run = calls[1] }
    assert.equal(0, x:at(0))
    graph()
    flow()
    assert.equal(15, x:at(0))
    assert.is_true(gpu.measure(calls[1], { replay = "graph", batch = 4, samples = 6 }).min >= 1e-4)
    x:fill(0)
    t.raises(function() gpu.capture(calls[2]) end, "must be on the stream that it is given")
    t.raises(function() gpu.capture(calls[3]) end, "no cudaStream_t parameter")
    t.raises(function() gpu.capture(function() given(COPIES, x, 0, 0) end) end, "it synchronises")
    t.raises(function() gpu.capture(function() given(ALLOCATES, x, 0, 0) end) end, "it frees memory")
    assert.equal(1, given(COPIES, x, 0, 0))
  end)

  on_gpu("is explained, and has its kernels in a profile", function()
    local calls = queuing(1e-4)
    local found = gpu.explain(calls[1], { quiet = true })
    assert.is_true(found.median >= 1e-4)
    t.contains(found.kernel.name, "work")
    local names = {}
    for _, entry in ipairs(gpu.profile(calls[1]).entries) do
      names[entry.operation] = entry.name
    end
    assert.equal("given", names.call)
    t.contains(names.kernel, "work")
  end)

  on_gpu("may launch a kernel that launches another", function()
    local x = t.of("i32", { 0 })
    local call = t.own(t.own(gpu.host_function(NESTED)):bind(x))
    call()
    assert.equal(12, x:at(0))
    t.raises(function() gpu.measure(call, { timer = "kernel" }) end, "child launches")
  end)

  test("links a library, and calls Thrust", function()
    local dot = t.own(gpu.host_function(DOT))
    assert.equal(246, dot(t.of("f32", { 1, 2, 3 }), t.of("f32", { 1, 10, 100 }), 3))
  end, usable and package.searchpath("cublas", package.cpath), "a GPU, nvcc and cuBLAS")

  on_gpu("fails only its own point when a kernel faults", function()
    local result = t.script(([[
      local given = gpu.host_function { source = %q, name = "given" }
      gpu.sweep { name = "s", axes = { { bad = { 1, 0 } } }, run = function(p)
        return { read = given(%d, p.bad == 1 and gpu.null or gpu.alloc("i32", 1):fill(3), 0, 0) }
      end }]]):format(SOURCE, COPIES), { device = t.device.id })
    assert.same({ "failed", "ok" }, t.column(result.rows, "status"))
    t.contains(result.rows[1].reason, "illegal memory access")
    assert.equal(7, result.rows[2].values.read)
  end)
end)
