local t = require "support"
local test = t.tests(it, pending)

local function quick(options)
  options.samples, options.cache = 6, "warm"
  return options
end

local function body()
  local buffer = t.alloc("i32", 99)
  return function() buffer:fill(1) end
end

describe("items", function()
  test("give item_rate, in measure, compare and explain", function()
    local measured = gpu.measure(body(), quick { items = 1000 })
    assert.same({ 1000, 1000 / measured.median }, { measured.items, measured.item_rate })
    assert.is_nil(gpu.measure(body(), quick {}).item_rate)
    local both = gpu.compare({ { "a", body() }, { "b", body(), items = 7 } }, quick { items = 5 })
    assert.same({ 5 / both.a.median, 7 / both.b.median }, { both.a.item_rate, both.b.item_rate })
    local explained = gpu.explain(body(), { items = 9, quiet = true, cache = "warm", timer = "wall" })
    assert.equal(9 / explained.median, explained.item_rate)
    t.contains(tostring(explained), "items/s")
    t.raises(function() gpu.measure(body(), { items = -1 }) end, "items must be a finite number of at least 0")
  end)

  test("show in a sweep's table and its report, where more is better", function()
    local result = t.script [[local x = gpu.alloc("i32", 9)
      local rows = gpu.sweep { name = "s", metric = "item_rate", axes = { { n = { 1e3, 1e15 } } }, run = function(p)
        return gpu.measure(function() x:fill(1) end, { items = p.n, samples = 3, cache = "warm" })
      end }
      print("best", gpu.best(rows).point.n)]]
    t.ends(result, 0, "item_rate", "Titems/s", "best\t1000000000000000")
    assert.equal(1000, result.rows[1].values.items)
    t.ends(t.run { "report", "r.jsonl", folder = result.folder }, 0, "Titems/s")
  end)
end)

describe("print", function()
  test("shows a measurement in one line", function()
    local measured = gpu.measure(body(), quick { bytes = 1, peak = false })
    measured.median, measured.ci_low, measured.ci_high, measured.mean = 2e-3, 1e-3, 3e-3, 2e-3
    measured.bandwidth, measured.item_rate, measured.warnings, measured.restored = 5e9, 2.5e6, { "noise: much" }, nil
    local format = "median 2.000 ms (95%% interval 1.000 ms to 3.000 ms) on %s, 5.000 GB/s, 2.500 Mitems/s; "
      .. "events timer, warm cache; warnings: noise"
    assert.equal(format:format(t.device.id), tostring(measured))
    measured.timer = nil
    assert.matches("^table: ", tostring(measured))
  end)

  test("shows a comparison as a table, whose results are its only entries", function()
    local both = gpu.compare({ { "old", body() }, { "new", body() } }, quick { items = 5 })
    t.contains(tostring(both), "comparison on " .. t.device.id, "old", "new", "ratio", "item_rate")
    t.contains(tostring(both.old), ", ratio 1.000")
    assert.same({ "new", "old" }, require("gpulua.util.check").sorted_keys(both))
  end)

  test("works on results that pass between workers, and leaves rows as they were", function()
    local result = t.script [[local x = gpu.alloc("i32", 9)
      local function body() x:fill(1) end
      local options = { samples = 3, cache = "warm" }
      local outer = gpu.measure(body, options)
      local got = gpu.parallel_for(1, 1, function() return { tostring(outer), gpu.measure(body, options) } end)[1]
      assert(got[1] == tostring(outer) and getmetatable(got[2]) == getmetatable(outer))
      print(got[2])
      gpu.emit("e", {}, { one = outer, both = gpu.compare({ { "a", body }, { "b", body } }, options) })]]
    t.ends(result, 0, "median ", "one.median", "both.b.ratio")
    assert.equal(3, #result.rows[1].values.both.b.samples)
  end)
end)
