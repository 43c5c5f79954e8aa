local shards = require "shards"
local t = require "support"
local test = t.tests(it, pending)

local SCRIPT, run, sharded = shards.SCRIPT, shards.run, shards.sharded

local function merge(folder, ...)
  return t.run { "merge", "--out", "all.jsonl", "--overwrite", folder = folder, ... }
end

local function sweep_rows(path)
  local rows = {}
  for _, row in ipairs(t.records(path, "row")) do
    rows[row.sweep == "s" and row.point.a .. " " .. row.point.b or #rows + 1] = row.sweep == "s" and row.values or nil
  end
  return rows
end

describe("merge", function()
  test("gives the rows of an unsharded run, each with its host, and report names the best", function()
    local folder, whole = sharded(3), t.script(SCRIPT)
    t.ends(merge(folder, "r/2.jsonl", "r", "--out", "all.csv"), 0, "merged 15 rows from 3 tasks on 1 device")
    assert.same(sweep_rows(whole.folder .. "/r.jsonl"), sweep_rows(folder .. "/all.jsonl"))
    local row = t.records(folder .. "/all.jsonl", "row")[1]
    assert.same({ require("gpulua.native").host_name(), "host", 2 }, { row.host, row.device, row.shard })
    t.contains(t.read(folder .. "/all.csv"), "sweep,device,status,host,uuid,a,b", ",ok," .. row.host .. ",,5,3,")
    for _, source in ipairs { "all.jsonl", "r" } do
      local result = t.ends(t.run { "report", source, folder = folder }, 0, "in 3 shards", "lowest: a=5 b=3, with v 85")
      assert.same({ 1, "" }, { select(2, result.out:gsub("lowest:", "")), result.err })
    end
    t.ends(t.run { "compare", whole.folder .. "/r.jsonl", "all.jsonl", folder = folder }, 0, "12 same")
    t.ends(t.run { "merge", "all.jsonl", "--out", "again.jsonl", folder = folder }, 0, "15 rows from 3 tasks")
    assert.equal(t.read(folder .. "/all.jsonl"), t.read(folder .. "/again.jsonl"))
  end)

  test("names missing, unfinished and empty shards, keeps what there is, and can take the rest later", function()
    local folder = sharded(6)
    t.write(folder .. "/cut.jsonl", t.read(folder .. "/r/5.jsonl"):sub(1, -40))
    t.write(folder .. "/empty.jsonl", "")
    local result = merge(folder, "r/0.jsonl", "r/4.jsonl", "cut.jsonl", "empty.jsonl")
    t.ends(result, 1, "of 6 shards, these are missing: 1-3", "cut.jsonl (shard 5/6), empty.jsonl were cut short")
    assert.equal(8, #t.records(folder .. "/all.jsonl", "row"))
    t.contains(t.ends(t.run { "report", "all.jsonl", folder = folder }, 0).err, "missing: 1-3", "empty.jsonl")
    t.ends(t.run { "compare", "r/0.jsonl", "all.jsonl", folder = folder }, 1, "cut short")
    t.ends(merge(folder, "r/0.jsonl"), 1, "missing: 1-5")
    t.ends(t.run { "compare", "r", "r/0.jsonl", folder = folder }, 1, "missing: 1-5")
    t.ends(t.run { "compare", "r/0.jsonl", "r/0.jsonl", folder = folder }, 0)
    t.ends(merge(folder, "r/0.jsonl", "r/1.jsonl"), 1, "missing: 2-5")
    t.ends(t.shell(t.command { "merge", "all.jsonl", "--out", "a.jsonl" } .. " r/[2-5].jsonl", folder), 0)
  end)

  test("names duplicate points, and keeps an ok row before a failed one", function()
    local folder = sharded(2)
    local text = t.read(folder .. "/r/1.jsonl"):gsub('"host":"[^"]*"', '"host":"other"')
    t.write(folder .. "/again.jsonl", (text:gsub('"status":"ok","sweep":"s"', '"status":"failed","sweep":"s"')))
    t.ends(merge(folder, "again.jsonl", "r"), 1, "these points are duplicates", "(in r/1.jsonl and again.jsonl)")
    assert.same(sweep_rows(t.script(SCRIPT).folder .. "/r.jsonl"), sweep_rows(folder .. "/all.jsonl"))
  end)

  test("keeps what each shard emits under a sweep's name, and knows the points of an unsharded run", function()
    local folder = t.folder { ["s.lua"] = "gpu.emit('s', { a = 0, b = 0 }, { v = 0 }, { metric = 'v' })" .. SCRIPT }
    t.ends(run(folder, "0/2"), 0)
    t.ends(run(folder, "1/2"), 0)
    t.ends(merge(folder, "r"), 0, "16 rows")
    t.ends(t.run { "s.lua", "--out", "whole.jsonl", folder = folder, device = "host" }, 0)
    t.ends(merge(folder, "r", "whole.jsonl"), 1, "duplicates", "s a=1 b=1 (in r/")
  end)

  test("reads files that were joined with cat as it does apart", function()
    local folder = sharded(3)
    t.shell("cat r/* >whole.jsonl; { head -n -2 r/0.jsonl; cat r/2.jsonl; } >part.jsonl", folder)
    t.ends(merge(folder, "whole.jsonl"), 0, "15 rows from 3 tasks")
    t.ends(merge(folder, "part.jsonl"), 1, "part.jsonl (shard 0/3) was cut short", "missing: 1\n")
    t.ends(t.run { "s.lua", "--out", "whole.jsonl", "--resume", folder = folder }, 2, "joined from several")
  end)

  test("tells when shards have dealt out different points", function()
    local folder = sharded(2)
    t.ends(run(folder, "1/2", { "--overwrite", env = { LAST_A = 4 } }), 0)
    t.ends(merge(folder, "r"), 1, "did not agree on the points of 's'")
  end)

  test("refuses different scripts and bad files, and then writes nothing", function()
    local folder = sharded(2)
    t.write(folder .. "/s.lua", SCRIPT .. "-- edited")
    t.ends(run(folder, "1/2", { "--overwrite" }), 0)
    t.ends(merge(folder, "r"), 2, "r/0.jsonl and r/1.jsonl are from different scripts (two versions of s.lua)")
    t.ends(merge(folder, "r/0.jsonl", "absent.jsonl"), 2, "cannot read absent.jsonl")
    t.ends(merge(folder, "r/0.jsonl", "s.lua"), 2, "s.lua:1: it is damaged")
    t.ends(merge(folder, "."), 2, "has no .jsonl file")
    t.ends(t.run { "merge", "r", folder = folder }, 2, "merge needs --out")
    t.ends(t.run { "merge", "r/0.jsonl", "--out", "r/1.jsonl", folder = folder }, 2, "already exists")
    t.ends(merge(folder, "r/0.jsonl", "--out", "r/./0.jsonl"), 2, "also a file to read")
    assert.is_nil(t.read(folder .. "/all.jsonl"))
  end)

  test("warns of other options, and reads files as editors save them", function()
    local folder = t.folder { ["s.lua"] = "gpu.options { { 'n', default = 1 } }" .. SCRIPT }
    t.ends(run(folder, "0/2"), 0)
    t.ends(t.run { "s.lua", "--n", 2, "--shard", "1/2", "--out", "r/1.jsonl", folder = folder, device = "host" }, 0)
    t.contains(t.ends(merge(folder, "r"), 0).err, "the runs differ in --n: 1 in r/0.jsonl, 2 in r/1.jsonl")
    local clean = t.read(folder .. "/all.jsonl")
    t.write(folder .. "/r/1.jsonl", "\xEF\xBB\xBF" .. t.read(folder .. "/r/1.jsonl"):gsub("\n", " \r\n\r\n"))
    t.ends(merge(folder, "r"), 0)
    assert.equal(clean, t.read(folder .. "/all.jsonl"))
  end)
end)
