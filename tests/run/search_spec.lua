local t = require "support"
local test = t.tests(it, pending)

-- A bowl for each n. $CRASH is the number of the run, in all processes together, that goes wrong.
local SCRIPT = [[
local function count_run()
  local file <close> = assert(io.open("runs.log", "a"))
  return file:write("."):seek("end")
end
local rows = gpu.sweep {
  name = "bowl", axes = { { n = { 1, 2 } }, { a = gpu.range(1, 60) }, { b = gpu.range(1, 60) } }, over = { "n" },
  budget = 20, batch = 8, where = function(p) return p.a ~= p.b end,
  run = function(p)
    if count_run() == tonumber(os.getenv "CRASH") then
      if os.getenv "STOP" then os.exit(3) end
      if os.getenv "RAISE" then error "broken" end
      os.execute "kill -9 $PPID; sleep 5"
    end
    return { median = p.n + ((p.a - 20 * p.n) ^ 2 + (p.b - 9) ^ 2) / 1000 }
  end,
}
for _, row in ipairs(gpu.best(rows, { by = "n" })) do
  gpu.emit("winner", { n = row.point.n }, row.values, { quiet = true })
  print("winner", row.point.n, row.point.a, row.point.b, #rows)
end]]

local function searched(words) return t.script(SCRIPT, words) end

local function points(result, n)
  local found = {}
  for _, row in ipairs(result.rows) do
    local is_wanted = row.sweep == "bowl" and row.point.n == (n or row.point.n)
    found[#found + 1] = is_wanted and ("%d %d %d"):format(row.point.n, row.point.a, row.point.b) or nil
  end
  return found
end

local function runs(result) return #t.read(result.folder .. "/runs.log") end

local function winners(result) return result.out:match("winner\t.*") end

describe("a search", function()
  test("ends its table with the best points in order, and a plot", function()
    local result = t.ends(searched {}, 0, "the best of 40 points for each n, in order", "bowl: the best so far")
    local a, b = winners(result):match("^winner\t1\t(%d+)\t(%d+)")
    assert.matches(("in order\nn +a +b +median\n1 +%d +%d "):format(a, b), result.out)
    assert.same({ 40, 10, 50 }, { #points(result), #t.records(result.folder .. "/r.jsonl", "final"), runs(result) })
  end)

  test("takes its budget from --budget, which is checked", function()
    assert.equal(6, #points(t.ends(searched { "--budget", 3 }, 0)))
    t.ends(searched { "--budget", "soon" }, 2, "--budget must be a number of points", "soon")
    t.contains(t.run { "-e", "", "--budget", 5 }.err, "--budget had no effect")
    local grid = [[gpu.sweep { name = "s", axes = { { i = gpu.range(1, 99) } },
      run = function(p) return { median = p.i } end }]]
    assert.equal(7, #t.ends(t.script(grid, { "--budget", 7 }), 0).rows)
  end)

  test("goes on with the same points after a stop in a batch, or in a final", function()
    local whole = searched {}
    for _, stop in ipairs { 3, 13, 23, 30 } do
      local first = t.ends(searched { "--in-process", env = { CRASH = stop, STOP = 1 } }, 3)
      local second = t.ends(searched { "--resume", folder = first.folder }, 0)
      assert.same({ points(whole), winners(whole) }, { points(second), winners(second) })
      assert.equal(stop == 23 and 53 or 51, runs(second))
    end
  end)

  test("goes on after a crash as it does after an error, in the search and in its final", function()
    for _, crash in ipairs { 11, 21 } do
      local raised = t.ends(searched { env = { CRASH = crash, RAISE = 1 } }, 1, "39 ok, 0 skipped, 1 failed")
      local crashed = t.ends(searched { env = { CRASH = crash } }, 1, "ended its process", "39 ok, 0 skipped, 1 failed")
      assert.same({ points(raised), winners(raised) }, { points(crashed), winners(crashed) })
      t.ends(t.run { "report", "r.jsonl", folder = crashed.folder }, 0, "failed: the process died")
      t.contains(crashed.out, "the best of 40 points")
    end
  end)

  test("runs nothing when it is resumed whole, and is extended by a larger budget", function()
    local first, larger = searched {}, searched { "--budget", 45 }
    local again = t.ends(searched { "--resume", folder = first.folder }, 0)
    assert.same({ 50, winners(first) }, { runs(again), winners(again) })
    local extended = t.ends(searched { "--resume", "--budget", 45, folder = first.folder }, 0)
    assert.same({ points(larger, 1), points(larger, 2) }, { points(extended, 1), points(extended, 2) })
    assert.same({ 110, winners(larger) }, { runs(extended), winners(extended) })
    assert.same(larger.rows[#larger.rows].values, extended.rows[#extended.rows].values)
  end)

  test("counts the time of earlier processes against its budget, but not their finals #slow", function()
    local code = [[local seen = {} gpu.sweep { name = "s", axes = { { i = gpu.range(1, 999) } }, finalists = 1,
      run = function(p)
        os.execute(seen[p.i] and "sleep 1" or "sleep 0.02")
        seen[p.i] = true
        return { median = 1 }
      end }]]
    local first = t.ends(t.script(code, { "--budget", "100ms" }), 0)
    assert.same(first.rows, t.script(code, { "--budget", "0.1s", "--resume", folder = first.folder }).rows)
    local rows = t.script(code, { "--budget", "1s", "--resume", folder = first.folder }).rows
    local gap = rows[#first.rows + 1].elapsed - rows[#first.rows].elapsed
    assert.is_true(gap > 0 and gap < 1, gap)
    assert.is_true(rows[#rows].elapsed >= 1 and rows[#rows - 1].elapsed < 1)
  end)

  test("shares its name only with sweeps that lie apart, and the best of them all is named", function()
    local code = [[for _, range in ipairs { { 10, 17 }, { %d, %d } } do
      gpu.sweep { name = "s", axes = { { a = gpu.range(range[1], range[2]) } }, budget = 8,
        run = function(p) return os.execute "sleep 0.01" and { median = p.a } end }
    end]]
    t.ends(t.script(code:format(17, 30)), 1, "an earlier sweep named 's' has points in common with this one")
    local folder = t.ends(t.script(code:format(2, 2)), 0).folder
    assert.equal(9, #t.ends(t.script(code:format(2, 2), { "--resume", folder = folder }), 0).rows)
    t.ends(t.run { "report", "r.jsonl", folder = folder }, 0, "best: a=2,")
  end)

  test("refuses to resume with other axes", function()
    local code = [[gpu.sweep { name = "s", axes = { { i = gpu.range(os.getenv "FROM" + 0, os.getenv "FROM" + 50) } },
      budget = 3, run = function() return { median = 1 } end }]]
    local folder = t.ends(t.script(code, { env = { FROM = 0 } }), 0).folder
    t.ends(t.script(code, { "--resume", env = { FROM = 100 }, folder = folder }), 2, "the axes of 's' have changed")
  end)
end)

describe("the shards of a search", function()
  local function sharded(count, ...)
    local folder, all = t.folder(), {}
    for i = 0, count - 1 do
      local result = t.ends(searched { "--shard", i .. "/" .. count, ... }, 0)
      t.write(("%s/%d.jsonl"):format(folder, i), t.read(result.folder .. "/r.jsonl"))
      for _, point in ipairs(points(result)) do
        assert.is_nil(all[point], point)
        all[#all + 1], all[point] = point, true
      end
    end
    return folder, all
  end

  test("have disjoint parts, which make up the whole", function()
    assert.equal(2 * 30, #select(2, sharded(7, "--axis", "a=1:6", "--axis", "b=1:6", "--budget", "1h")))
  end)

  test("merge into one search, with the best of all for each problem", function()
    local folder, all = sharded(3)
    local least = math.huge
    for _, point in ipairs(all) do
      local a, b = point:match("^2 (%d+) (%d+)")
      least = a and math.min(least, 2 + ((a - 40) ^ 2 + (b - 9) ^ 2) / 1000) or least
    end
    t.ends(t.run { "merge", ".", "--out", "all/m.jsonl", folder = folder }, 0, "merged 126 rows from 3 tasks")
    local out = t.ends(t.run { "report", "all/m.jsonl", folder = folder }, 0, "best of 120 points", "best: n=1 ").out
    assert.matches(("best: n=2 a=%%d+ b=%%d+, with median %.3f s"):format(least), out)
    os.remove(folder .. "/1.jsonl")
    t.ends(t.run { "merge", ".", "--out", "all/n.jsonl", folder = folder }, 1, "these are missing: 1")
  end)
end)

describe("a stored search", function()
  local function compared(old, new, ...)
    return t.run { "compare", old.folder .. "/r.jsonl", new.folder .. "/r.jsonl", ... }
  end

  test("is compared by its best points, and lacks none that the other tried", function()
    local old, more = searched { "--budget", 60 }, searched { "--budget", 70 }
    local same = t.ends(compared(old, more, "--strict"), 0, "the best of bowl by median")
    assert.is_nil(same.out:find("only in"))
    t.ends(compared(more, old, "--strict"), 0)
    local slower = compared(old, searched { "--axis", "b=30:60", "--budget", 5 })
    assert.equal(1, slower.status)
    assert.matches("the best of bowl.*OLD's point\n1 [^\n]* slower +n=1 a=20 b=9\n2 [^\n]* slower ", slower.out)
  end)

  test("is not judged by a point that either side gave up on", function()
    local function file(median, stopped_by)
      return (t.results { { { i = 1 }, { median = 1 } }, { { i = 2 }, { median = median, stopped_by = stopped_by } } }
        :gsub('"name":"s"', '%0,"strategy":"model"'))
    end
    local folder = t.folder { old = file(5, "hopeless"), new = file(6, "precision"), full = file(5, "precision") }
    t.ends(t.run { "compare", "old", "new", folder = folder }, 0, "2 same")
    assert.equal(1, t.run { "compare", "full", "new", folder = folder }.status)
  end)

  test("has its final's values in reports, sheets and plots", function()
    local result = t.ends(t.script([[local seen = {}
      local rows = gpu.sweep { name = "<s>", axes = { { i = { 1, 2, 3 } } }, budget = 3, run = function(p)
        seen[p.i] = (seen[p.i] or 0) + 1
        return { median = p.i == 3 and seen[3] == 1 and 0.5 or p.i }
      end }
      gpu.plot(rows)]], { "--out", "r.csv" }), 0)
    assert.equal(2, select(2, result.out:gsub("the best so far", "")))
    t.ends(t.run { "report", "r.jsonl", folder = result.folder }, 0, "best: i=1, with median 1 s")
    assert.matches("status,elapsed,repeats,i,median.*,ok,[%d.e-]+,5,3,3,", t.read(result.folder .. "/r.csv"))
    if t.shell("command -v gnuplot").status == 0 then
      t.ends(t.run { "report", "r.jsonl", "--out", "r.html", folder = result.folder }, 0)
      t.contains(t.read(result.folder .. "/r.html"), "the best so far", "<h4>the best of 3 points, in order</h4>")
    end
  end)
end)

describe("a report's best row", function()
  local function report(more, values)
    local result = t.script(([[gpu.sweep { name = "s", axes = { { n = { 1, 8 } }, { block = { 64, 128 } } }, %s
      run = function(p) return { median = p.n + p.block %% (p.n == 1 and 64.5 or 128) / 100, %s } end
    }]]):format(more, values))
    return t.ends(t.run { "report", "r.jsonl", folder = result.folder }, 0).out:match("\n%l+: .*")
  end
  local EACH = "\nbest: n=1 block=128, with median 1.635 s\nbest: n=8 block=128, with median 8.000 s\n"

  test("is named for each problem, by over or by the work that was measured", function()
    assert.equal(EACH, report('over = { "n" },', ""))
    assert.equal(EACH, report("", 'stopped_by = "samples", warnings = {}, bytes = 4 * p.n'))
    assert.equal(EACH, report("budget = 4,", 'stopped_by = "samples", warnings = {}, bytes = 4 * p.n'))
    assert.is_nil(report('over = { "n", "block" },', ""))
  end)

  test("is named for each value of an axis that moves with one of over", function()
    local result = t.script [[gpu.sweep { name = "s", axes = { { n = { 1, 1 }, m = { 1, 50 } }, { a = { 1, 2 } } },
      over = { "n" }, budget = 2, run = function(p) return { median = p.m * p.a } end }]]
    t.ends(t.run { "report", "r.jsonl", folder = result.folder }, 0, "best: m=1 n=1 a=1,", "best: m=50 n=1 a=1,")
  end)

  test("is only called the lowest where nothing tells the problems apart", function()
    assert.equal("\nlowest: n=1 block=128, with median 1.635 s\n", report("", ""))
    assert.matches("^\nbest: n=1 block=128,[^\n]*\n$", report("over = {},", ""))
  end)
end)
