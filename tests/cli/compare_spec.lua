local t = require "support"
local test = t.tests(it, pending)

local function compare(old, new, ...)
  local folder = t.folder { ["old.jsonl"] = old, ["new.jsonl"] = new }
  return t.run { "compare", "old.jsonl", "new.jsonl", folder = folder, ... }
end

-- In microseconds, with an interval that reaches so far either way.
local function time(median, reach)
  return { median = 1e-6 * median, ci_low = 1e-6 * (median - (reach or 0)), ci_high = 1e-6 * (median + (reach or 0)) }
end

local function one(values, options) return t.results({ { { n = 1 }, values } }, options) end

-- The verdict, and the statuses without and with --strict.
local function judged(old, new, options, ...)
  old, new = one(old, options), one(new, options)
  local plain, strict = compare(old, new, ...), compare(old, new, "--strict", ...)
  return { plain.out:match("\n1 ([^\n]*); threshold"), plain.status, strict.status }
end

describe("gpulua compare", function()
  test("says slower, faster, same or unclear", function()
    assert.same({ "slower", 1, 1 }, judged(time(100, 1), time(110, 1)))
    assert.same({ "faster", 0, 0 }, judged(time(100, 1), time(50, 1)))
    assert.same({ "same", 0, 0 }, judged(time(100, 0.5), time(102, 0.5)))
    assert.same({ "same", 0, 0 }, judged(time(100), time(103)))
    assert.same({ "unclear", 0, 1 }, judged(time(100, 10), time(110, 10)))
    assert.same({ "unclear", 0, 1 }, judged(time(100, 10), time(100, 10)))
    assert.same({ "unclear", 0, 1 }, judged({ median = 1, min = 0.5, max = 2 }, { median = 1.5 }))
    t.contains(compare(one(time(100)), one(time(110))).out, "1  100.0 us  110.0 us  +10.0%  slower")
  end)

  test("takes a threshold as a percentage or a fraction", function()
    for _, threshold in ipairs { "20%", "0.2", "20" } do
      assert.same({ "same", 0, 0 }, judged(time(100), time(119), nil, "--threshold", threshold))
      assert.same({ "slower", 1, 1 }, judged(time(100), time(121), nil, "--threshold", threshold))
    end
    for _, threshold in ipairs { "-1", "much", "nan" } do
      t.ends(compare(one(time(1)), one(time(1)), "--threshold=" .. threshold), 2, "--threshold must be")
    end
  end)

  test("ignores what the method cannot resolve in a time, and in the rate that comes from it #slow", function()
    local EVENTS, KERNEL = { "events", 1, 32e-9 }, { "kernel", 1, 32e-9 }
    local GRAPH, OLDER_GPU = { "events", 256, 32e-9 / 256 }, { "kernel", 1, 1024e-9 }
    local function timed(nanoseconds, method)
      local values = { median = 1e-9 * nanoseconds, bandwidth = 1e12 / nanoseconds }
      values.timer, values.batch, values.tick, values.replay = table.unpack(method)
      return values
    end
    -- Each has a verdict, the old and new times in nanoseconds, and the old and new methods.
    for _, case in ipairs {
      { "same", 4000, 4320, EVENTS },
      { "same", 4000, 3680, EVENTS },
      { "slower", 4000, 4352, EVENTS },
      { "faster", 4000, 3648, EVENTS },
      { "slower", 787, 992, GRAPH },
      { "same", 1860, 2010, { "events", 256, 32e-9 / 256, "batch" } },
      { "slower", 1860, 2065, { "events", 256, 32e-9 / 256, "batch" } },
      { "slower", 1860, 2010, { "events", 256, 32e-9 / 256, "graph" } },
      { "same", 787, 820, { "events", 8, 4e-9 } },
      { "slower", 787, 830, { "events", 8, 4e-9 } },
      { "same", 800, 832.0001, KERNEL },
      { "slower", 800, 864, KERNEL },
      { "same", 2048, 3072, OLDER_GPU },
      { "same", 2048, 1024, OLDER_GPU },
      { "slower", 1024, 3072, OLDER_GPU },
      { "same", 787, 992, GRAPH, EVENTS },
      { "same", 787, 992, EVENTS, GRAPH },
      { "same", 4000, 4290, { "wall", 1, 1e-9 } },
    } do
      local old, new = timed(case[2], case[4]), timed(case[3], case[5] or case[4])
      for name, rows in pairs { median = { old, new }, ["a.bandwidth"] = { { a = old }, { a = new } } } do
        local result = compare(one(rows[1], { metric = name }), one(rows[2], { metric = name }))
        t.contains(result.out, ("\n1 %s;"):format(case[1]))
      end
    end
  end)

  test("has no floor for a figure that is not a measurement's time", function()
    assert.same({ "slower", 1, 1 }, judged(time(0.1), time(0.2)))
    local function beside(setup) return { median = 1, timer = "events", tick = 32e-9, setup = setup } end
    assert.same({ "slower", 1, 1 }, judged(beside(1e-8), beside(2e-8), { metric = "setup", units = { setup = "s" } }))
  end)

  test("goes by the sweep's metric and direction", function()
    local options = { metric = "score", better = "higher" }
    assert.same({ "faster", 0, 0 }, judged({ score = 10, median = 1 }, { score = 20, median = 2 }, options))
    assert.same({ "slower", 1, 1 }, judged({ score = -10 }, { score = -20 }, options))
    assert.same({ "unclear", 0, 1 }, judged({ score = 10, score_low = 5 }, { score = 8 }, options))
    assert.same({ "unclear", 0, 1 }, judged({ score = 10 }, { score = 0 / 0 }, options))
    assert.same({ "no figure", 0, 1 }, judged({ x = 1 }, { x = 2 }))
  end)

  test("follows points that fail or are skipped", function()
    assert.same({ "newly fails", 1, 1 }, judged(time(1), "failed"))
    assert.same({ "newly fails", 1, 1 }, judged("skipped", "failed"))
    assert.same({ "still fails", 0, 0 }, judged("failed", "failed", { ending = 1 }))
    assert.same({ "now ok", 0, 0 }, judged("failed", time(1)))
    assert.same({ "now skipped", 0, 1 }, judged(time(1), "skipped"))
    assert.same({ "still skipped", 0, 0 }, judged("skipped", "skipped"))
  end)

  test("matches by point in any order, and lists those without a match", function()
    local old = t.results { { { n = 65536 }, time(1) }, { { n = 2 }, time(50) }, { { n = 3 }, time(1) } }
    local new = t.results { { { n = 2 }, time(50) }, { { n = 2.0 ^ 16 }, time(1) }, { { n = 4 }, time(1) } }
    local result = t.ends(compare(old, new), 0, "2 same, 1 only in OLD, 1 only in NEW")
    assert.matches("\n +3 [^\n]*only in OLD", result.out)
    assert.same({ 1, 1 }, { compare(old, new, "--strict").status, compare(old, (new:gsub('"ok"', '"failed"'))).status })
    t.ends(compare(old, one(time(1))), 2, "no row of new.jsonl matches")
    t.ends(compare(old, "junk\n"), 2, "new.jsonl:1:")
    t.ends(t.run { "compare", "old.jsonl" }, 2, "NEW")
  end)

  test("pairs a point's rows by device", function()
    local host, card = one(time(900), { device = "host" }), one(time(9))
    t.ends(compare(host .. card, card .. host), 0, "2 same")
  end)

  test("warns when devices, methods or options differ", function()
    local old = one({ median = 1, timer = "events" }):gsub('"format":1', '%0,"options":{"n":1}')
    local new = one({ median = 1, timer = "wall" }, { model = "Other" }):gsub('"format":1', '%0,"options":{"n":2}')
    local warnings = t.ends(compare(old, new), 0).err
    t.contains(warnings, "(Card) in OLD, cuda:0 (Other) in NEW", "events in OLD", "--n: 1 in OLD")
    assert.equal("", compare(old, old).err)
    t.contains(compare(old, one { median = 1, timer = "events", duty = 0.25 }).err, "duty: 1 in OLD, 0.25 in NEW")
    local function nested(restored, shared)
      local values = { median = 1, timer = "events", restored = restored, shared = shared }
      return one({ a = values }, { metric = "a.median" })
    end
    local differing = compare(nested(nil, true), nested(true, nil)).err
    t.contains(differing, "restored: false in OLD, true in NEW", "shared: true in OLD, false in NEW")
    assert.equal("", compare(nested(nil, nil), nested(false, false)).err)
  end)

  test("fails when NEW was cut short, in whatever way", function()
    local whole = one(time(1))
    local unended = one(time(1), { ending = false })
    for _, new in ipairs { unended, one(time(1), { ending = 130 }), whole .. '{"record":"ru' } do
      t.ends(compare(whole, new), 1, "new.jsonl was cut short")
      t.ends(compare(new, whole), 0)
    end
    local code = [[gpu.sweep { name = "s", axes = { { n = { 1, 2 } } },
      run = function(p) %s return { median = 0 } end } %s]]
    local leaves = "if p.n == 2 then os.exit() end"
    for _, parts in ipairs { { "", "error('late')" }, { "", "os.exit(1)" }, { leaves, "" } } do
      t.ends(compare(whole, t.read(t.script(code:format(table.unpack(parts))).folder .. "/r.jsonl")), 1, "cut short")
    end
    t.ends(compare(whole, t.results({}, { ending = 143 })), 1, "cut short")
  end)
end)
