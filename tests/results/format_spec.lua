-- A results file that a release wrote opens, whole, in every later one. Add fixtures, and never change one.
local t = require "support"
local test = t.tests(it, pending)

local FOLDER = t.root .. "/tests/fixtures/format1/"

local function with_nulls(value)
  if type(value) ~= "table" then
    return value ~= value and "<null>" or value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = with_nulls(item)
  end
  return copy
end

describe("a results file of format 1", function()
  test("opens with every run, source and row, as another JSON reader has them", function()
    local count = 0
    for name in t.shell("ls *.jsonl", FOLDER).out:gmatch("[^\n]+") do
      local data, rows, runs = require("gpulua.results.dataset").new(), {}, {}
      assert.is_nil(require("gpulua.results.reader").load(data, FOLDER .. name, function(_, row, run)
        rows[#rows + 1], runs[#runs + 1] = row, run and run.record
      end))
      local wanted = t.records(FOLDER .. name, "row")
      for _, row in ipairs(wanted) do
        row.record = nil
      end
      assert.same(wanted, with_nulls(rows), name)
      assert.same(t.records(FOLDER .. name, "run"), runs, name)
      assert.same(t.records(FOLDER .. name, "source"), data.sources, name)
      assert.equal("", t.ends(t.run { "report", FOLDER .. name }, 0, "complete", "highest: n=", ".000 GB/s").err)
      count = count + 1
    end
    assert.is_true(count >= 6)
  end)

  test("has the values that its release saw in it", function()
    local path = t.folder() .. "/r.csv"
    t.ends(t.run { "report", FOLDER .. "whole.jsonl", "--out", path }, 0)
    assert.equal(t.read(FOLDER .. "whole.csv"), t.read(path))
  end)

  test("is compared, and merged with the other shards", function()
    local path = t.folder() .. "/m.jsonl"
    t.ends(t.run { "merge", "shard0.jsonl", "shard1.jsonl", "--out", path, folder = FOLDER }, 0, "merged 12 rows")
    assert.same(t.records(FOLDER .. "merged.jsonl"), t.records(path))
    local compared = t.run { "compare", "whole.jsonl", "resumed.jsonl", folder = FOLDER }
    t.ends(compared, 0, "5 same, 2 unclear, 1 still fails, 2 still skipped, 1 no figure")
  end)

  test("is resumed, in a shard too, with only the row that it lacks", function()
    for name, shard in pairs { ["whole.jsonl"] = "0/1", ["shard1.jsonl"] = "1/2" } do
      local model = require("gpulua.native").json(gpu.device("host").name)
      local text = t.read(FOLDER .. name):gsub('"AMD EPYC"', function() return model end)
      local path = t.write(t.folder() .. "/r.jsonl", text:match('^(.*\n){"record":"row"'))
      t.ends(t.run { "s.lua", "--shard", shard, "--out", path, "--resume", device = "host", folder = FOLDER }, 1)
      assert.same(t.records(FOLDER .. name, "row"), t.records(path, "row"))
    end
  end)
end)

describe("a row", function()
  test("is refused before it is turned into JSON, if shared tables make it too large", function()
    local code = 'local v = { 1 } for _ = 1, 30 do v = { v, v } end gpu.emit("s", {}, { v = v })'
    t.ends(t.run { "-e", code, device = "host" }, 1, "too large for a results file")
  end)

  test("is refused if it would be too large or too deep to read back", function()
    local code = [[require("gpulua.results.records").MAX_LINE_BYTES = 1 << 20
      local deep = 1
      for _ = 1, 31 do deep = { deep } end
      gpu.emit("s", { n = 1 }, { deep = deep, text = ("x"):rep(1e6) }, { quiet = true })
      print(select(2, pcall(gpu.emit, "s", { n = 2 }, { deep = { deep } })))
      print(select(2, pcall(gpu.emit, "s", { n = 2 }, { text = ("x"):rep(1 << 20) })))
      gpu.emit("s", { n = 2 }, {}, { quiet = true })]]
    local result = t.ends(t.script(code), 0, "nested more than 32 deep", "too large for a results file", "1 MiB a line")
    t.ends(t.run { "merge", "r.jsonl", "--out", "m.jsonl", folder = result.folder }, 0, "merged 2 rows")
  end)

  test("whose line never ends is refused at the limit #slow", function()
    local command = t.command { "report", "/dev/stdin" }
    t.ends(t.shell("tr '\\0' x </dev/zero | " .. command), 2, ":1: the line is longer than the limit of 256 MiB")
  end)
end)
