local t = require "support"
local test = t.tests(it, pending)

local ARGUMENTS = [[
enum Mode { SLOW, FAST };
typedef unsigned short Word;
__global__ void k(double *out, signed char a, Word b, int c, unsigned d, long long e, size_t f,
                  float g, double h, bool i, Mode j, char k) {
  double all[] = {(double)a, (double)b, (double)c, (double)d, (double)e, (double)f, g, h,
                  (double)i, (double)j, (double)k};
  for (int n = 0; n < 11; n++) out[n] = all[n];
}]]
local POINTERS =
  "struct Declared; __global__ void k(const double *a, void *b, float4 *c, Declared *d, int (*e)[4], bool *f) {}"

describe("a launch", function()
  test("converts each argument by the kernel's own signature", function()
    local out = t.alloc("f64", 11)
    t.kernel(ARGUMENTS):launch(t.ONE, out, -128, 65535, -2.0, 2 ^ 32 - 1, -(1 << 53), 2 ^ 63, 0.1, 3, true, 1, 65)
    assert.same(
      { -128, 65535, -2, 2 ^ 32 - 1, -2 ^ 53, 2 ^ 63, string.unpack("f", string.pack("f", 0.1)), 3, 1, 1, 65 },
      out:get()
    )
  end)

  test("refuses a number that would change", function()
    local kernel, out = t.kernel(ARGUMENTS), t.alloc("f64", 11)
    for _, case in ipairs {
      { 2, 128, "(signed char)" },
      { 3, -1, "(unsigned short)" },
      { 4, 2.5, "(int)" },
      { 4, 2 ^ 40, "(int)" },
      { 4, 0 / 0, "(int)" },
      { 4, "1", "(int)" },
      { 4, out, "(int)" },
      { 7, -1, "(unsigned long)" },
      { 8, 1e39, "(float)" },
      { 9, true, "(double)" },
      { 10, 2, "(bool)" },
    } do
      local arguments = { out, 0, 0, 0, 0, 0, 0, 0, 0, false, 0, 0 }
      arguments[case[1]] = case[2]
      t.raises(
        function() kernel:launch(t.ONE, table.unpack(arguments)) end,
        ("argument %d %s of k"):format(case[1], case[3])
      )
    end
    t.raises(function() kernel:launch(t.ONE, out) end, "takes 12 arguments, got 1", "argument 2 is missing")
    t.raises(function() kernel:bind(t.ONE, out, 0, 0, 0, 0, 0, 0, 0, 0, false, 0, 0, 0) end, "got 13")
  end)

  test("checks each pointer's buffer", function()
    local kernel, floats, closed = t.kernel(POINTERS), t.alloc("f32", 8), gpu.alloc("f64", 1)
    closed:close()
    local function launch(position, value)
      local arguments = { t.alloc("f64", 1), floats, floats, gpu.null, t.alloc("i32", 4), t.alloc("u8", 1) }
      arguments[position] = value
      kernel:launch(t.ONE, table.unpack(arguments, 1, 6))
    end
    launch(1, t.alloc("f64", 1, { memory = "pinned" }))
    launch(1, t.alloc("f64", 1, { memory = "managed" }))
    t.raises(function() launch(1, floats) end, "argument 1 (double const*)", "a buffer of f64", "f32[8]")
    t.raises(function() launch(1, closed) end, "an open buffer", "(closed)")
    t.raises(function() launch(1, nil) end, "got nil")
    t.raises(function() launch(2, 4096) end, "argument 2 (void*)")
    t.raises(function() launch(3, t.own(floats:slice(1, 4))) end, "aligned to 16 bytes")
    t.raises(function() launch(5, floats) end, "a buffer of i32")
    t.raises(function() launch(2, t.own(t.device:new_context()):alloc("u8", 1)) end, "another context")
  end)

  test("refuses memory that the GPU cannot reach", function()
    local kernel = t.kernel("__global__ void k(int *p) {}")
    t.raises(function() kernel:launch(t.ONE, t.alloc("i32", 1, { memory = "pageable" })) end, "can reach", "pageable")
    t.raises(
      function() kernel:launch(t.ONE, t.own(gpu.device("host"):context():alloc("i32", 1))) end,
      "can reach",
      "on host"
    )
  end, t.on_gpu, "a GPU")

  test("covers a grid in three dimensions, rounded up from threads", function()
    local kernel = t.kernel([[__global__ void k(unsigned *out) {
      unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      atomicAdd(&out[block * blockDim.x * blockDim.y * blockDim.z + thread], 1); }]])
    local out = t.alloc("u32", 24 * 30 + 1):fill(0)
    kernel:launch({ grid = { 2, 3, 4 }, block = { 5, 3, 2 } }, out)
    kernel:launch({ threads = { 6, 9, 7 }, block = { 5, 3, 2.0 } }, out)
    assert.is_true(out:equals(t.alloc("u32", #out):fill(2):set({ 0 }, 24 * 30)))
  end)

  test("applies CUDA's limits", function()
    local kernel = t.kernel("__global__ void k() {}")
    for configuration, message in pairs {
      [{ grid = 1, block = 1025 }] = "block x is 1025",
      [{ grid = 1, block = { 64, 32 } }] = "2048 threads",
      [{ grid = 1, block = { 1, 1, 65 } }] = "block z",
      [{ grid = { 1, 65536 }, block = 1 }] = "grid y",
      [{ grid = 2 ^ 32 + 1, block = 1 }] = "grid x",
      [{ grid = 0, block = 1 }] = "grid must be",
      [{ grid = 1, block = 1.5 }] = "block must be",
      [{ grid = 1 }] = "needs block",
      [{ block = 1 }] = "either grid or threads",
      [{ grid = 1, threads = 1 }] = "not both",
      [{ threads = 1, shared = 2 ^ 32 }] = "too large",
      [{ threads = 1, blok = 1 }] = "did you mean 'block'",
      [{ 1, 1 }] = "must have names",
      [{ threads = 1, ["grid\0"] = 1 }] = "NUL",
      [{ threads = 1, stream = 0 }] = "must be a stream",
      [{ threads = 1, stream = t.own(t.device:new_context()).default_stream }] = "another context",
    } do
      t.raises(function() kernel:launch(configuration) end, message)
    end
    t.raises(function() kernel:launch() end, "the launch configuration")
  end)

  test("has barriers, and static and dynamic shared memory beyond 48 KiB #slow", function()
    local source = [[template <class T> __global__ void sum(const T *in, T *out, int skip) {
      extern __shared__ unsigned char raw[];
      __shared__ T bonus;
      T *part = (T *)raw + skip;
      if (threadIdx.x == blockDim.x - 1) bonus = blockIdx.x;
      part[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
      int odd = __syncthreads_count(threadIdx.x & 1);
      for (unsigned half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
        __syncthreads();
      }
      if (threadIdx.x == 0) out[blockIdx.x] = part[0] + bonus + odd;
    }]]
    for element, name in pairs { i32 = "sum<int>", f64 = "sum<double>" } do
      local out = t.alloc(element, 40)
      t.kernel(source, { name = name })
        :launch({ grid = 40, block = 1024, shared = 90000 }, t.alloc(element, 40960):fill(2), out, 10000)
      assert.same({ 2560, 2599 }, { out:at(0), out:at(39) })
    end
  end)

  test("has atomics, vector types and maths", function()
    local ints, floats = t.of("i32", { 0, 1000000, 0, 0 }), t.of("f32", { 0, 0, 0, 0 })
    t.kernel([[__global__ void k(int *i, float4 *f) {
      int id = blockIdx.x * blockDim.x + threadIdx.x;
      atomicAdd(&i[0], 1); atomicMin(&i[1], id + 5); atomicMax(&i[2], min(id, 777));
      if (atomicCAS(&i[3], 0, 1) == 0) {
        float2 v = make_float2(rsqrtf(4.f), __popc(7));
        f->y = v.x; f->z = v.y; f->w = cospif(1.f);
      }
      atomicAdd(&f->x, 0.5f); }]]):launch({ grid = 400, block = 250 }, ints, floats)
    assert.same({ { 100000, 5, 777, 1 }, { 50000, 0.5, 3, -1 } }, { ints:get(), floats:get() })
  end)
end)

describe("a bound launch", function()
  test("runs again and again, after its kernel and buffers were closed", function()
    local whole, stream = gpu.alloc("i32", 1):fill(0), t.own(gpu.stream())
    local view = t.own(whole:slice())
    local kernel = gpu.kernel { source = "__global__ void k(int *p, int by) { atomicAdd(p, by); }" }
    local bound = kernel:bind(t.ONE, whole, 2)
    kernel:close()
    whole:close()
    for _ = 1, 500 do
      bound()
      bound(stream)
    end
    bound:close()
    assert.equal(2000, view:at(0))
    t.raises(function() bound() end, "closed")
  end)

  test("keeps to the stream that it was bound to", function()
    local stream, out = gpu.stream(), t.of("i32", { 0 })
    local bound = t.own(t.kernel(t.SPIN, { name = "spin" }):bind({ grid = 1, block = 1, stream = stream }, out, 1, 0))
    local release = t.hold(stream)
    bound()
    assert.same({ 0 }, out:get(0, 1, { stream = gpu.context().default_stream }))
    assert.is_true(release())
    stream:close()
    t.raises(function() bound() end, "the stream is closed")
    t.raises(function() bound(out) end, "must be a stream")
  end)
end)

describe("the host device", function()
  local function compile(source) return t.own(gpu.device("host"):context():kernel { source = source }) end

  test("says what needs a CUDA device #slow", function()
    for _, source in ipairs {
      "__global__ void k(int *p) { *p = __shfl_down_sync(~0u, *p, 1); }",
      '__global__ void k(int *p) { asm volatile("mov.u32 %0, %%smid;" : "=r"(*p)); }',
      '__global__ void k() { __asm__ volatile("membar.gl;"); }',
      "#include <cuda_fp16.h>\n__global__ void k() {}",
      "#include <cub/block/block_reduce.cuh>\n__global__ void k() {}",
      "#include <cuda/std/array>\n__global__ void k() {}",
    } do
      assert.matches("needs? a CUDA device", t.raises(function() compile(source) end))
    end
  end)

  test("invents no figures", function()
    local kernel = compile("__global__ void k() {}")
    assert.same({}, { kernel.registers, kernel.shared_bytes, kernel.local_bytes, kernel.ptx })
    assert.same({ nil, "occupancy needs a CUDA device" }, { kernel:occupancy(32) })
  end)

  test("lets threads leave before a barrier, and aliases every extern __shared__ array", function()
    local out = t.own(gpu.device("host"):context():alloc("i32", 1))
    compile([[namespace inner { extern __shared__ int same[]; }
      __global__ void k(int *out) {
        extern __shared__ int first[];
        if (threadIdx.x % 2 == 0) return;
        first[threadIdx.x] = threadIdx.x;
        __syncthreads();
        if (threadIdx.x == 1) *out = inner::same[7]; }]]):launch({ grid = 1, block = 8, shared = 32 }, out)
    assert.equal(7, out:at(0))
  end)
end)
