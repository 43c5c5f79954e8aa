local direction = require "gpulua.results.direction"
local t = require "support"
local test = t.tests(it, pending)

-- The results file of a script that emits one figure, `v`, with these options beside the metric.
local function emitted(value, options)
  local code = ("gpu.emit('s', { n = 1 }, { v = %s }, { metric = 'v', %s })"):format(value, options or "")
  return t.read(t.ends(t.script(code), 0).folder .. "/r.jsonl")
end

-- The same as release 0.1.0 wrote it when the script gave no direction.
local function released(value, unit)
  return t.results({ { { n = 1 }, { v = value } } }, { metric = "v", better = "lower", units = { v = unit } })
end

-- Checks the status, and that each part was printed on either stream.
local function ends(result, status, ...)
  t.contains(t.ends(result, status).out .. result.err, ...)
  return result
end

local function compare(old, new, ...)
  local folder = t.folder { ["old.jsonl"] = old, ["new.jsonl"] = new }
  return t.run { "compare", "old.jsonl", "new.jsonl", folder = folder, ... }
end

local function outliers(texts, ...)
  local files = {}
  for i, text in ipairs(texts) do
    files[i .. ".jsonl"] = text:gsub('"host":"[^"]*"', '"host":"node' .. i .. '"')
  end
  return t.run { "report", "--outliers", t.folder(files), ... }
end

-- Runs a sweep in which `v` is 1, 2 and 3, and then more code.
local function swept(options, after)
  local code = "local rows = gpu.sweep { name = 's', axes = { { i = { 1, 2, 3 } } }, metric = 'v', %s\n"
    .. "run = function(p) return { v = p.i } end }\n%s"
  return t.script(code:format(options, after or ""))
end

describe("a unit's direction", function()
  for better, list in pairs {
    lower = "s,ms,µs,usec,Seconds,min,cycles,ns/op,cycles per byte,ns_per_access,B,GiB,bytes/item,J,pJ/bit,kWh,W",
    higher = "B/s,items/s,1/s,/s,tokens per second,ops/ms,B/cycle,cycles/s,GB/s/SM,Hz,MHz,TFLOPS,Gbps,FLOP/J,FLOPs/s",
    none = "%,x,score,items,GFLOPs,FLOP/B,B/B,s/s,ms/s,percent,m,/",
  } do
    test("is " .. better .. " in each spelling", function()
      for unit in list:gmatch("[^,]+") do
        assert.equal(better, direction.of_unit(unit) or "none", unit)
      end
    end)
  end
end)

describe("compare", function()
  test("fails a rate that has halved, and passes a time that has", function()
    local rate, time = "units = { v = 'B/s' }", "units = { v = 'ms' }"
    ends(compare(emitted(100e9, rate), emitted(50e9, rate)), 1, "where higher is better", "1 slower")
    ends(compare(emitted(100, time), emitted(50, time)), 0, "where lower is better", "1 faster")
  end)

  test("goes by a stated direction before the unit", function()
    local options = "better = 'lower', units = { v = 'B/s' }"
    ends(compare(emitted(100, options), emitted(50, options)), 0, "1 faster")
    local changed = compare(emitted(100, "better = 'higher'"), emitted(50, options))
    ends(changed, 0, "1 faster", "directions of 's' differ", "higher in OLD, lower in NEW")
    ends(compare(emitted(100, "better = 'higher'"), emitted(50)), 1, "1 slower")
  end)

  test("refuses a metric with no direction, until --better gives one", function()
    local old, new = emitted(100), emitted(50)
    assert.equal("", ends(compare(old, new), 2, "higher 'v' is better in 's'", "no unit", "units", "--better").out)
    ends(compare(old, emitted(50, "units = { v = '%' }")), 2, "its unit, '%', does not say")
    ends(compare(released(100), new), 2, "cannot tell")
    ends(compare(old, new, "--better", "higher"), 1, "1 slower")
    ends(compare(old, new, "--better", "lower"), 0, "1 faster")
    ends(compare(old, new, "--better", "more"), 2, "--better must be lower or higher, not 'more'")
  end)

  test("needs no direction for rows that it does not judge", function()
    ends(compare(emitted("nil"), emitted("nil")), 0, "s by v\n", "1 no figure")
    ends(compare(emitted("nil"), emitted(1)), 0, "1 unclear")
  end)

  test("does not let --better turn a known direction round", function()
    local time = "units = { v = 's' }"
    ends(compare(emitted(1, time), emitted(2, time), "--better", "higher"), 1, "1 slower", "does not apply to 's'")
  end)

  test("takes the 'lower' of release 0.1.0 only where nothing else tells", function()
    ends(compare(released(100, "B/s"), released(50, "B/s")), 1, "1 slower")
    ends(compare(released(100), released(50)), 0, "1 faster")
    ends(compare(released(100), released(50), "--better", "higher"), 1, "1 slower")
  end)
end)

describe("report --outliers", function()
  local function card(value, better)
    local text = t.results({ { { n = 1 }, { v = value } } }, { metric = "v", better = better })
    return (text:gsub('"better"', '"better_stated":true,%0'))
  end

  test("takes the direction from the unit, or from --better, or refuses", function()
    local rates = { released(100, "B/s"), released(50, "B/s"), released(100, "B/s"), released(200, "B/s") }
    ends(outliers(rates), 1, "node2", "1 of 4 devices")
    ends(outliers(rates, "--better", "lower"), 1, "node2", "1 of 4 devices", "--better does not apply to 's'")
    local scores = { card(100), card(50), card(100), card(200) }
    assert.equal("", ends(outliers(scores), 2, "higher 'v' is better in 's'", "--better").out)
    ends(outliers(scores, "--better", "higher"), 1, "node2", "1 of 4 devices")
    ends(outliers(scores, "--better", "lower"), 1, "node4", "1 of 4 devices")
    ends(outliers { card(nil), card(nil), card(1) }, 0, "no speed was compared")
    ends(outliers(scores, "--better", "less"), 2, "--better must be")
    t.ends(t.run { "report", t.folder { ["r.jsonl"] = card(1) }, "--better", "lower" }, 2, "are for --outliers")
  end)

  test("goes by a direction that any file states, and refuses files that state both", function()
    ends(outliers { released(100), card(50), card(100, "higher") }, 1, "node2")
    ends(outliers { card(100, "lower"), card(50), card(100, "higher") }, 2, "its runs disagree")
  end)
end)

describe("gpu.best", function()
  local BEST = "print('best', gpu.best(rows).point.i)"

  test("goes by the unit, and refuses without one after the sweep has stored its rows", function()
    t.ends(swept("units = { v = 'items/s' },", BEST), 0, "best\t3")
    t.ends(swept("units = { v = 'J' },", BEST), 0, "best\t1")
    local refused = t.ends(swept("", BEST), 1, "s.lua:3:", "higher 'v' is better in 's'", "pass better to gpu.best")
    assert.same({ 1, 2, 3 }, t.column(refused.rows, "values.v"))
    t.ends(swept("", "print('best', gpu.best(rows, { metric = 'absent' }))"), 0, "best\tnil")
  end)

  test("knows a measurement's fields at any depth, and no others of the same names", function()
    local function best(name, values_of)
      local rows = {}
      for i = 1, 2 do
        rows[i] = { sweep = "own", status = "ok", point = { i = i }, values = { a = { b = values_of(i) } } }
      end
      return gpu.best(rows, { metric = "a.b." .. name }).point.i
    end
    local function plain(i) return { median = i, max = i, ratio = i, bandwidth = i, l2_hit_rate = i } end
    local function measurement(i)
      local values = plain(i)
      values.stopped_by, values.warnings = "samples", {}
      return values
    end
    for name, wanted in pairs { median = 1, max = 1, ratio = 1, bandwidth = 2, l2_hit_rate = 2 } do
      assert.equal(wanted, best(name, measurement), name)
    end
    assert.same({ 1, 2 }, { best("median", plain), best("bandwidth", plain) })
    t.raises(function() best("ratio", plain) end, "cannot tell")
    t.raises(function() best("max", plain) end, "cannot tell")
  end)
end)

describe("a sweep's direction", function()
  local function report(result) return t.ends(t.run { "report", "r.jsonl", folder = result.folder }, 0).out end

  test("decides the report's best row, which is left out without one", function()
    t.contains(report(swept "units = { v = 'GB/s' },"), "highest: i=3")
    t.contains(report(swept "better = 'lower', units = { v = 'GB/s' },"), "lowest: i=1")
    assert.is_nil(report(t.ends(swept "", 0)):find("\n%l+est: "))
  end)

  test("is shared by rows of one name, which may not state the opposite", function()
    local more = "gpu.sweep { name = 's', axes = { { i = { 4 } } }, metric = 'v', %s "
      .. "run = function() return { v = 0 } end } print('best', gpu.best(rows).point.i)"
    for _, order in ipairs { { "better = 'higher',", "" }, { "", "better = 'higher'," } } do
      t.contains(report(t.ends(swept(order[1], more:format(order[2])), 0, "best\t3")), "highest: i=3")
    end
    local opposite = "earlier rows named 's' go by a lower v"
    t.ends(swept("units = { v = 's' },", more:format("better = 'higher',")), 1, opposite)
    t.ends(swept("better = 'lower',", "gpu.emit('s', {}, { v = 1 }, { metric = 'v', better = 'higher' })"), 1, opposite)
  end)

  test("is marked as stated when a file of release 0.1.0 is resumed", function()
    local result = swept "better = 'lower', units = { v = 'B/s' },"
    local path = result.folder .. "/r.jsonl"
    t.write(path, t.read(path):gsub('"better_stated":true,', ""):match('^(.*\n){"record":"row"'))
    t.contains(report(result), "highest: i=2")
    t.ends(t.run { "s.lua", "--out", "r.jsonl", "--resume", folder = result.folder, device = "host" }, 0)
    t.contains(report(result), "lowest: i=1")
  end)

  test("keeps a rate's plot linear, however wide its range", function()
    local function base(unit)
      local data = require("gpulua.results.dataset").new()
      local rows = { { { n = 1 }, { v = 1 } }, { { n = 2 }, { v = 1000 } } }
      for line in t.results(rows, { metric = "v", units = { v = unit } }):gmatch("[^\n]+") do
        assert.is_nil(data:add(line))
      end
      return assert(require("gpulua.views.chart").of(data, data.sweeps[1], {})).y.log
    end
    assert.equal(10, base "s")
    assert.is_nil(base "items/s")
  end)
end)
