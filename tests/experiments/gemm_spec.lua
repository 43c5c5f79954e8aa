local t = require "support"
local test = t.tests(it, pending)

local has_cublas = t.on_gpu and package.searchpath("cublas", package.cpath) ~= nil

-- Its threads go down the rows first, and it takes its sizes first.
local OWN = [[
__global__ void sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta, float *c) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = alpha * sum + beta * c[row * n + column];
}
]]

local function own(source, ...)
  local words = { "experiments/gemm.lua", "--file", "my gemm.cu", "--m", 40, "--n", 20, "--k", 300, ... }
  table.move({ "--arguments", "m,n,k,alpha,a,b,beta,c", "--grid", "3,2" }, 1, 4, #words + 1, words)
  words.folder = t.folder { ["my gemm.cu"] = source }
  return t.run(words)
end

describe("gemm.lua", function()
  test("verifies and times its kernels on shapes that fit no tile #slow", function()
    local cases = { { "f32", 77 }, { "f64", 77 }, { "f16", 77 }, { "bf16", 520 }, { "f16", 520 } }
    local m = t.on_gpu and 2200 or 150
    for _, case in ipairs { table.unpack(cases, 1, t.on_gpu and 5 or 2) } do
      local result, sweeps = t.experiment("gemm", { "--type", case[1], "--m", m, "--n", case[2], "--k", 328 })
      local rows = sweeps.gemm
      local values = rows[#rows].values
      assert.near(2 * m * case[2] * 328, values.flop_rate * values.median, 1)
      assert.equal(t.device.arch == "sm_90a" and case[2] == 520, rows[#rows].point.kernel:find("^hopper") ~= nil)
      assert.equal(0.25, values.duty)
      assert.equal(has_cublas and 2 or 1, #rows)
      if has_cublas then
        assert.same({ "cuBLAS", 1 }, { rows[1].point.kernel, rows[1].values.ratio })
        t.contains(result.out, ("reaches %.1f%% of cuBLAS"):format(100 / values.ratio))
      else
        t.contains(result.err, "no cuBLAS to compare with")
      end
    end
  end)

  test("takes a kernel with its own arguments and grid, and reports no speed for a wrong one #slow", function()
    t.ends(own(OWN), 0, "sgemm", "FLOP/s")
    for _, mistake in ipairs { { "i = 0", "i = 1" }, { "row >= m", "row >= m - 1" } } do
      assert.equal("", t.ends(own((OWN:gsub(mistake[1], mistake[2]))), 1, "sgemm gives a wrong product").out)
    end
    t.ends(own(OWN, "--type", "f64"), 1, "argument 5", "a buffer of f32")
    t.ends(own(OWN, "--block", "16,y"), 1, "--block must be counts")
  end)

  test("takes the working folder's file before a bundled one, and its headers and macros #slow", function()
    local source = "#include <scale.h>\n" .. OWN:gsub("= alpha %* sum %+ beta [^;]*", "+= SCALE * sum")
    local folder = t.folder { ["kernels/gemm.cu"] = source, ["inc/scale.h"] = "#define SCALE ONE" }
    local function run(...)
      local words = { "experiments/gemm.lua", "--n", 32, "--file", "kernels/gemm.cu", "--include", "inc", ... }
      table.move({ "--define", "ONE=1", "--arguments", "m,n,k,alpha,a,b,beta,c" }, 1, 4, #words + 1, words)
      words.folder = folder
      return t.run(words)
    end
    t.ends(run "--accumulates", 0, "sgemm")
    t.ends(run(), 1, "sgemm gives a wrong product")
    t.ends(run("--tile", "1,2,3"), 1, "--tile must be counts, at most 2")
    t.ends(t.run { "experiments/gemm.lua", "--block", 32 }, 1, "--block describes your own kernel")
  end)

  test("takes a whole program", function()
    t.ends(own("#include <iostream>\n" .. OWN .. "int main() {}", "--compiler", "nvcc"), 0, "sgemm")
  end, t.on_gpu, "a GPU")
end)
