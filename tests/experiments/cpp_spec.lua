local manual = require "manual"
local t = require "support"
local test = t.tests(it, pending)

local usable = t.on_gpu and t.has_nvcc()

describe("experiments/reduce.lua #slow", function()
  test("verifies and times both sums, at sizes that fill no vector", function()
    local _, sweeps = t.experiment("reduce", { "--axis", "n=1,1000003" })
    assert.equal(6, #sweeps.reduce)
    for _, row in ipairs(sweeps.reduce) do
      assert.equal(usable and "ok" or "skipped", row.status, row.reason)
      assert.is_true(not usable or row.values.hand.item_rate == row.point.n / row.values.hand.median)
    end
  end, usable or not t.on_gpu, "nvcc")

  test("fails a sum that misreads the last elements", function()
    local few = { "--axis", "n=1000003", "--axis", "type=f32" }
    local result = t.sabotaged("reduce", "kernels/reduce.cu", "in[n - 1 - first]", "100", table.unpack(few))
    assert.equal(1, result.status)
    t.contains(result.out .. result.err, "check of buffer 'hand'")
  end, usable, "a GPU and nvcc")
end)

describe("the C++ tutorial #slow", function()
  test("works as it is written", function()
    local page = "docs/tutorial-cpp.md"
    local scripts = manual.blocks(page, "text")
    local folder = t.folder { ["largest.cu"] = manual.blocks(page, "cuda")[1] }
    t.ends(t.script(scripts[1], { folder = folder, device = t.device.id, out = false }), 0)
    local result = t.script(scripts[2], { "--axis", "n=1000", folder = folder, device = t.device.id })
    assert.same({ "ok", "ok" }, t.column(t.ends(result, 0, "mine.ratio").rows, "status"))
  end, usable, "a GPU and nvcc")
end)
