local shard = require "gpulua.results.shard"
local t = require "support"
local test = t.tests(it, pending)

local SCRIPT = [[
  gpu.emit("setup", {}, { ready = true })
  local rows = gpu.sweep { name = "s", metric = "v", axes = { { a = gpu.range(1, 5) }, { b = { 1, 2, 3 } } },
    better = "lower", where = function(p) return p.a ~= 2 and p.a <= (tonumber(os.getenv "MAX_SHARDS") or 5) end,
    run = function(p) return { v = 100 - p.a * p.b } end }
  print("own " .. #rows)
]]

local function run(folder, which, words)
  words = words or {}
  table.move({ "s.lua", "--shard", which, "--out", "r/{shard}.jsonl" }, 1, 5, #words + 1, words)
  words.folder, words.device = folder, "host"
  return t.run(words)
end

local function sharded(count)
  local folder = t.folder { ["s.lua"] = SCRIPT }
  for index = 0, count - 1 do
    t.ends(run(folder, index .. "/" .. count), 0, "own " .. 12 // count)
  end
  return folder
end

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

describe("--shard", function()
  test("deals out every point once, and evenly", function()
    for _, total in ipairs { 0, 1, 5, 16, 97 } do
      for count = 1, 9 do
        local keys, dealt = gpu.range(1, total), {}
        keys[1] = keys[1] and "first" .. total
        for index = 0, count - 1 do
          local places = shard.places({ index = index, count = count }, keys)
          assert.is_true(math.abs(#places - total / count) < 1)
          for i, place in ipairs(places) do
            assert.is_true(not dealt[place] and place > (places[i - 1] or 0))
            dealt[place] = place
          end
        end
        assert.same(gpu.range(1, total), dealt)
      end
    end
  end)

  test("keeps no shard in step with an axis of any length", function()
    for count = 2, 17 do
      for length = 2, 17 do
        local keys = gpu.range(1, 24 * count)
        keys[1] = "first" .. length
        for index = 0, count - 1 do
          local values = {}
          for _, place in ipairs(shard.places({ index = index, count = count }, keys)) do
            values[place % length] = true
          end
          assert.is_not_nil(next(values, (next(values))))
        end
      end
    end
  end)

  test("resumes sweeps that share a name, and not one whose points have changed", function()
    local code = [[for _, type in ipairs { "a", "b", "c" } do
      gpu.sweep { name = "s", axes = { { type = { type } }, { n = { 1, 2 } } }, run = function() return {} end } end]]
    for index = 0, 3 do
      local folder = t.folder { ["s.lua"] = code }
      t.ends(run(folder, index .. "/4", { "--resume" }), 0)
      t.ends(run(folder, index .. "/4", { "--resume" }), 0)
    end
    t.ends(run(sharded(2), "1/2", { "--resume", env = { MAX_SHARDS = 4 } }), 2, "the axes of 's' have changed")
  end)

  test("keeps its order, on which resumed files rely, and spreads short sweeps", function()
    local takers = {}
    for i = 1, 40 do
      takers[i] = #shard.places({ index = 0, count = 2 }, { "sweep " .. i })
    end
    assert.near(20, select(2, table.concat(takers):gsub("1", "")), 8)
    assert.same({ 1, 4, 7 }, shard.places({ index = 1, count = 3 }, { "a", "b", "c", "d", "e", "f", "g" }))
  end)

  test("is refused in any other form, and says when it does nothing", function()
    for _, text in ipairs { "2/2", "-1/2", "1", "0/0", "1/2/3", "0.5/2", "0/99999999999999999999", "one" } do
      t.ends(t.run { "-e", "", "--shard=" .. text }, 2, "--shard takes auto, or I/N")
    end
    t.contains(t.ends(t.run { "-e", "", "--shard", "0/2" }, 0).err, "--shard had no effect")
    t.contains(t.ends(run(t.folder { ["s.lua"] = SCRIPT }, "7/1000"), 0).err, "this shard has none of its 12 points")
  end)

  test("resumes only its own file", function()
    local folder = sharded(2)
    t.ends(run(folder, "1/2", { "--resume" }), 0, "own 6")
    t.ends(run(folder, "1/3", { "--resume" }), 2, "the shard was 1/2, and is now 1/3")
    t.ends(merge(folder, "r"), 0, "14 rows")
    t.ends(t.run { "s.lua", "--out", "all.jsonl", "--resume", folder = folder }, 2, "made by merge")
  end)

  test("leaves every bundled sweep working, with few points or none", function()
    for name, words in pairs {
      bandwidth = { "--axis", "size=256KiB", "--axis", "block=256" },
      tune = { "--n", 8, "--axis", "tile_m=32", "--axis", "tile_n=32", "--axis", "tile_k=8" },
      transfer = { "--size", "4KiB" },
    } do
      for _, which in ipairs { "1/2", "7/100000" } do
        t.experiment(name, { "--shard", which, table.unpack(words) })
      end
    end
  end)
end)

describe("--shard auto", function()
  local function auto(variables)
    local env = {}
    for name, value in variables:gsub("A_", "SLURM_ARRAY_TASK_"):gsub("%f[%w]S_", "SLURM_"):gmatch "(%S+)=(%S*)" do
      env[name] = value
    end
    local result = t.script("gpu.emit('s', {}, {})", { "--shard", "auto", env = env })
    return result.status == 0 and shard.text(t.records(result.folder .. "/r.jsonl", "run")[1].shard) or result.err
  end

  test("reads a job array, srun, mpirun, and one inside another", function()
    local STEP = " S_JOB_ID=9 S_STEP_ID=0 S_NTASKS=4 S_STEP_NUM_TASKS=4 S_PROCID=3"
    for variables, expected in pairs {
      ["A_ID=2 A_MIN=0 A_MAX=3 A_COUNT=4"] = "2/4",
      ["A_ID=2 A_MIN=1 A_MAX=3 A_COUNT=3 S_NTASKS=4 S_PROCID=0"] = "1/3",
      [STEP] = "3/4",
      ["A_ID=1 A_MIN=0 A_MAX=1 A_COUNT=2" .. STEP] = "7/8",
      ["OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6" .. STEP] = "5/6",
      [STEP .. " S_PTY_PORT=1"] = "3/4",
      ["A_ID=1 A_MIN=0 A_MAX=1 A_COUNT=2" .. STEP .. " S_NTASKS=1 S_PROCID=0"] = "1/2",
      ["PMI_RANK=0 PMI_SIZE=2"] = "0/2",
      ["S_JOB_ID=9 S_NTASKS=1 S_PROCID=0"] = "0/1",
    } do
      assert.equal(expected, auto(variables), variables)
    end
  end)

  test("refuses where points could be lost", function()
    for variables, expected in pairs {
      [""] = "no Slurm job array, srun or mpirun",
      ["A_ID=2 A_MIN=2 A_MAX=2 A_COUNT=1"] = "1 task from 2 to 2, which may be a rerun",
      ["A_ID=0 A_MIN=0 A_MAX=0 A_COUNT=1"] = "rerun",
      ["A_ID=2 A_MIN=2 A_MAX=3 A_COUNT=2"] = "rerun",
      ["A_ID=0 A_MIN=0 A_MAX=6 A_COUNT=4"] = "rerun",
      ["A_ID=1"] = "needs a _MIN",
      ["S_JOB_ID=9 S_NTASKS=4 S_PROCID=0"] = "not started by srun",
      ["S_JOB_ID=9 S_NTASKS=4 S_PROCID=0 S_STEP_ID=4294967290"] = "not started by srun",
      ["PMI_RANK=2 PMI_SIZE=2"] = "PMI_RANK is '2' and PMI_SIZE is '2'",
    } do
      t.contains(auto(variables), "--shard auto cannot tell", expected, "Give --shard I/N")
    end
  end)
end)

describe("a placeholder", function()
  test("is filled in every output's path, and an unknown one is refused", function()
    local host, folder = require("gpulua.native").host_name(), t.folder()
    local device = t.on_gpu and "cuda0-" .. t.device.uuid:sub(5, 12) or "host"
    local words = { "--shard", "1/2", "--out", "{host}/{device}-{shard}.csv", "--trace", "{shard}.json" }
    t.ends(t.run { "-e", "gpu.emit('s', {}, {})", folder = folder, table.unpack(words) }, 0)
    assert.is_truthy(t.read(("%s/%s/%s-1.csv"):format(folder, host, device)) and t.read(folder .. "/1.json"))
    t.ends(t.run { "-e", "", "--out", "{rank}.jsonl" }, 2, "has {rank}, and the placeholders are")
  end)
end)

describe("merge", function()
  test("gives the rows of an unsharded run, each with its host, and report names the best", function()
    local folder, whole = sharded(3), t.script(SCRIPT)
    t.ends(merge(folder, "r/2.jsonl", "r", "--out", "all.csv"), 0, "merged 15 rows from 3 tasks on 1 device")
    assert.same(sweep_rows(whole.folder .. "/r.jsonl"), sweep_rows(folder .. "/all.jsonl"))
    local row = t.records(folder .. "/all.jsonl", "row")[1]
    assert.same({ require("gpulua.native").host_name(), "host", 2 }, { row.host, row.device, row.shard })
    t.contains(t.read(folder .. "/all.csv"), "sweep,device,status,host,uuid,a,b", ",ok," .. row.host .. ",,5,3,")
    for _, source in ipairs { "all.jsonl", "r" } do
      local result = t.ends(t.run { "report", source, folder = folder }, 0, "in 3 shards", "best: a=5 b=3, with v 85")
      assert.same({ 1, "" }, { select(2, result.out:gsub("best:", "")), result.err })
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
    t.ends(run(folder, "1/2", { "--overwrite", env = { MAX_SHARDS = 4 } }), 0)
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
