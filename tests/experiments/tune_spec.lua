local t = require "support"
local test = t.tests(it, pending)

local function few(...)
  local words = { "--n", 45, ... }
  for axis in ("tile_m=32 tile_n=32,64 tile_k=8 work_m=4 work_n=2,4,8 unroll_k=2 min_blocks=0"):gmatch("%S+") do
    table.move({ "--axis", axis }, 1, 2, #words + 1, words)
  end
  return words
end

local function winner_in(result)
  local best
  for _, final in ipairs(t.records(result.folder .. "/r.jsonl", "final")) do
    best = best and best.values.median <= final.values.median and best or final
  end
  t.contains(result.out:match("\nwinner on [^\n]*"), (", %.1f GFLOP/s"):format(best.values.flop_rate / 1e9))
end

local function tuned(words)
  local result, sweeps = t.experiment("tune", words)
  result.folder = words.folder
  winner_in(result)
  return sweeps.tune
end

describe("experiments/tune.lua", function()
  test("verifies variants at a size that fits no tile, and names the winner of the final #slow", function()
    local rows = tuned(few("--finalists", 2))
    assert.equal(10, #rows)
    assert.equal(2 * 45 ^ 3 / rows[1].values.median, rows[1].values.flop_rate)
  end)

  test("has over 10,000 valid variants #slow", function()
    local result = t.sabotaged("tune", "s.lua", "prepare = function(p)", "strategy = 'random', prepare = function(p) "
      .. "gpu.skip()", "--n", 8, "--budget", 10001)
    t.ends(result, 1, "0 ok, 10001 skipped", "no variant works")
  end)

  test("gets all that it tries right", function()
    assert.equal(64, #tuned { "--n", 300, "--budget", 64 })
  end, t.on_gpu, "a GPU")

  test("does not let a variant win that leaves an element unwritten #slow", function()
    local lazy = "if (row < n && column < n && (WORK_N != 4 || row + column != 0))"
    local words = few("--axis", "prefetch=false")
    local result = t.sabotaged("tune", "kernels/matmul.cu", "if (row < m && column < n)", lazy, table.unpack(words))
    t.ends(result, 1, "3 ok, 0 skipped, 2 failed", "check of buffer 'C'")
    assert.matches("\nwinner on .* work_n=[28] ", result.out)
  end)
end)
