local shard = require "gpulua.results.shard"
local shards = require "shards"
local t = require "support"
local test = t.tests(it, pending)

local SCRIPT, run, sharded = shards.SCRIPT, shards.run, shards.sharded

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
    t.ends(run(sharded(2), "1/2", { "--resume", env = { LAST_A = 4 } }), 2, "the axes of 's' have changed")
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
    t.ends(t.run { "merge", "r", "--out", "all.jsonl", folder = folder }, 0, "14 rows")
    t.ends(t.run { "s.lua", "--out", "all.jsonl", "--resume", folder = folder }, 2, "made by merge")
  end)

  test("leaves every bundled sweep working, with few points or none", function()
    for name, words in pairs {
      bandwidth = { "--axis", "size=256KiB", "--axis", "block=256" },
      tune = { "--n", 8, "--budget", 2 },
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
