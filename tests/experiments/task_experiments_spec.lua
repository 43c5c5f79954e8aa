local t = require "support"
local test = t.tests(it, pending)

describe("experiments/concurrency.lua", function()
  test("sees readers overlap on both back ends, at its defaults #slow", function()
    local rows = select(2, t.experiment("concurrency", { "--axis", "backend=graph,streams" })).concurrency
    assert.same({ "graph", "streams" }, t.column(rows, "point.backend"))
    for _, row in ipairs(rows) do
      local p, values = row.point, row.values
      assert.same(t.on_gpu and { 10, 256, 40 } or { 3, 8, 20 }, { p.rounds, p.tasks, p.ms })
      assert.is_true(values.serial >= p.rounds * p.tasks * p.ms / 1000 and values.elapsed >= values.span)
      assert.is_true(values.mean > 1 and values.mean <= values.peak and values.peak <= p.tasks)
    end
  end)

  test("spins for as long as it is told, and writes its graph #slow", function()
    local path = t.folder() .. "/f.dot"
    local _, sweeps = t.experiment("concurrency", { "--ms", 1500, "--rounds", 1, "--tasks", 2, "--dot", path })
    local values = sweeps.concurrency[1].values
    assert.is_true(values.span >= 1.5 and values.span < 2.5 and values.peak == 2, values.span)
    assert.same(
      { { "update 0", "read 1.1", "read 1.2", "update 1" }, { "1>2", "1>3", "2>4", "3>4" } },
      { t.drawing(t.read(path)) }
    )
  end)

  test("fails when readers are serialised, or rounds overlap", function()
    local function with(access)
      return t.sabotaged("concurrency", "s.lua", '[updates and "rw" or "read"]', access, "--rounds", 2, "--tasks", 4)
    end
    t.ends(with("rw"), 1, "round 1 were serialised")
    t.ends(with("read"), 1, "round 1 overlapped another")
  end)

  test("refuses what it cannot do", function()
    t.ends(t.run { "experiments/concurrency.lua", "--ms", "1e9" }, 2, "--ms")
    t.ends(t.run { "experiments/concurrency.lua", "--axis", "ms=1e9" }, 1, "at most 60000")
    t.ends(t.run { "experiments/concurrency.lua", "--rounds", "1e9" }, 1, "at most 1000000 tasks")
    t.ends(t.run { "experiments/concurrency.lua", "--dot", "no/f.dot" }, 1, "no/f.dot")
  end)
end)

describe("experiments/launch.lua", function()
  test("times both ways from one thread and many", function()
    local rows = select(2, t.experiment("launch", { "--threads", 3, "--launches", 30, "--rounds", 6 })).launch
    assert.same({ "stream", "stream", "graph", "graph" }, t.column(rows, "point.by"))
    assert.same({ 1, 3, 1, 3 }, t.column(rows, "point.threads"))
    for _, row in ipairs(rows) do
      assert.is_true(row.values.host > 0 and row.values.device > 0 and row.values.overall > 0 and row.values.gated)
    end
  end)

  test("fails when launches are lost", function()
    t.ends(t.sabotaged("launch", "s.lua", "_ = 1, launches", "_ = 2, launches", "--threads", 1), 1, "were lost")
  end)
end)
