local t = require "support"
local test = t.tests(it, pending)

local FEW = { "--n", 45, "--axis", "tile_m=32", "--axis", "tile_n=32,64", "--axis", "tile_k=8", "--axis", "work_m=4" }

local function winner_in(result, finals)
  local best = gpu.best(finals, { metric = "ratio" }).point
  local format = "tile_m=%d tile_n=%d tile_k=%d work_m=%d work_n=%d,"
  local parameters = format:format(best.tile_m, best.tile_n, best.tile_k, best.work_m, best.work_n)
  t.contains(result.out:match("\nwinner on [^\n]*"), parameters)
end

describe("experiments/tune.lua", function()
  test("verifies variants at a size that fits no tile, and names the winner of the re-run #slow", function()
    local result, sweeps = t.experiment("tune", { "--finalists", 2, table.unpack(FEW) })
    assert.same({ 5, 2 }, { #sweeps.tune, #sweeps.final })
    assert.same(gpu.best(sweeps.tune).point, sweeps.final[1].point)
    assert.equal(2 * 45 ^ 3 / sweeps.tune[1].values.median, sweeps.tune[1].values.flop_rate)
    winner_in(result, sweeps.final)
  end)

  test("ranks variants whose times are equal in the sweep's order, as gpu.best does", function()
    local timed = "gpu.measure(run, { flops = 2 * n ^ 3, samples = 8 })"
    local tied = "{ median = _.work_n == 4 and 1 or 2 }"
    local result = t.sabotaged("tune", "s.lua", timed, tied, "--finalists", 1, table.unpack(FEW))
    t.contains(t.ends(result, 0).out:match("\nwinner on [^\n]*"), "tile_n=32 tile_k=8 work_m=4 work_n=4,")
  end)

  test("has at least 100 valid variants", function()
    local listing = "prepare = function() gpu.skip('only listed') end,"
    local result = t.sabotaged("tune", "s.lua", "prepare = compile,", listing, "--n", 8)
    assert.is_true(select(2, t.ends(result, 1, "no variant works").out:gsub("only listed", "")) >= 100)
  end)

  test("gets them all right", function()
    local result, sweeps = t.experiment("tune", { "--n", 300 })
    assert.is_true(#sweeps.tune >= 100)
    winner_in(result, sweeps.final)
  end, t.on_gpu, "a GPU")

  test("does not let a variant win that leaves an element unwritten #slow", function()
    local lazy = "if (row < n && column < n && (WORK_N != 4 || row + column != 0))"
    local result = t.sabotaged("tune", "kernels/matmul.cu", "if (row < m && column < n)", lazy, table.unpack(FEW))
    t.ends(result, 1, "3 ok, 0 skipped, 2 failed", "check of buffer 'C'")
    assert.matches("\nwinner on .* work_n=[28],", result.out)
  end)
end)
