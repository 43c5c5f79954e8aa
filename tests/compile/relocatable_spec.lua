-- Relocatable device code is linked, and kernels launch kernels.
local t = require "support"
local test = t.tests(it, pending)

local SOURCE = [[
static __device__ int base = 10;
__global__ void child(int *row, int value) { row[threadIdx.x] = base + value; }
static __global__ void parent(int *out) { child<<<1, 2>>>(out + 2 * threadIdx.x, threadIdx.x); }
]]
local PROGRAM = SOURCE .. "int main() { parent<<<1, 2>>>(nullptr); return cudaThreadSynchronize(); }"

local function is_linked(cubin) return string.unpack("<I2", cubin, 17) == 2 end -- ELF's ET_EXEC

describe("a child launch", function()
  for compiler, source in pairs { nvrtc = SOURCE, nvcc = PROGRAM } do
    test("is linked with no option by " .. compiler .. " #slow", function()
      local built = gpu.compile { source = source, arch = "sm_90", kernels = { "parent" } }
      assert.same({ compiler, true }, { built.compiler, is_linked(built.cubin) })
    end, t.has_nvcc(), "nvcc")

    test("runs, is measured and is captured, from " .. compiler .. " #slow", function()
      local module, out = t.own(gpu.module { source = source, kernels = { "parent" } }), t.alloc("i32", 4)
      local run = t.own(t.own(module:kernel "parent"):bind({ grid = 1, block = 2 }, out))
      run()
      assert.same({ 10, 10, 11, 11 }, out:get())
      t.own(module:global "base"):fill(20)
      assert.equal(3, #gpu.measure(run, { samples = 3 }).samples)
      out:fill(0)
      t.own(gpu.capture(function() run() end))()
      assert.same({ 20, 20, 21, 21 }, out:get())
    end, t.on_gpu and t.has_nvcc(), "a GPU and nvcc")
  end

  test("is refused by the kernel timer, which would miss its time #slow", function()
    local code = [[local parent = gpu.kernel { source = %q, name = "parent" }
      local run = parent:bind({ grid = 1, block = 2 }, gpu.alloc("i32", 4))
      for _, options in ipairs { {}, { reset = false }, { samples = 1, warmup = 0 } } do
        options.timer = "kernel"
        print(select(2, pcall(gpu.measure, run, options)))
      end
      print("explained by " .. gpu.explain(run, { quiet = true }).timer)]]
    local words = { "-e", code:format(SOURCE) }
    local result = t.ends(t.run(t.on_gpu and words or t.pretending(words)), 0, "explained by events")
    assert.equal(3, select(2, result.out:gsub("child launches, which the kernel timer cannot see", "")))
  end, t.has_nvcc(), "nvcc")

  test("needs a CUDA device", function()
    local host = t.own(gpu.device("host"):new_context())
    t.raises(function() host:kernel { source = SOURCE, name = "parent" } end, "<<<>>>", "need a CUDA device")
  end)
end)

describe("relocatable code", function()
  test("runs #slow", function()
    local out = t.alloc("i32", 1)
    local source = "__device__ __noinline__ int f() { return 7; } __global__ void k(int *x) { *x = f(); }"
    t.kernel(source, { name = "k", options = { "-rdc=true" } }):launch(t.ONE, out)
    assert.equal(7, out:at(0))
  end, not t.on_gpu or t.has_nvcc(), "nvlink")

  test("names what it lacks, and is not made for a host's launch #slow", function()
    local spec = { source = "__device__ int absent(); __global__ void k(int *x) { *x = absent(); }", arch = "sm_90" }
    spec.options, spec.kernels = { "-dc" }, { "k" }
    t.raises(function() gpu.compile(spec) end, "cannot link", "absent")
    spec.source, spec.options = "__global__ void k() {}\nvoid launch() { k<<<1, 1>>>(); }", nil
    assert.is_nil(gpu.compile(spec).ptx:find "cudaCDP")
  end, t.has_nvcc(), "nvcc")
end)
