-- Against a real Slurm: `make test-slurm` starts one around this file.
local t = require "support"
local test = t.tests(it, pending)

local TEMPLATE, SHARDS = t.root .. "/scripts/gpulua.sbatch", 3

-- It notes each point that it runs. With a file named `hold`, the task of shard 1 stays in its fourth point.
local SCRIPT = [[
  local out = gpu.alloc("i32", 1)
  local kernel = gpu.kernel { source = "__global__ void k(int *o, int a, int b) { *o = a * b; }" }
  gpu.emit("setup", {}, { ready = true })
  local ran, held = 0, os.getenv "SLURM_PROCID" == "1" or os.getenv "SLURM_ARRAY_TASK_ID" == "1"
  local function run(p)
    ran = ran + 1
    if held and ran == 4 and os.rename("hold", "holding") then
      for _ = 1, 1200 do os.execute "sleep 0.1" end
    end
    io.open("ran", "a"):write(p.a, " ", p.b or 0, "\n"):close()
    os.execute "sleep 0.01" -- rows that come faster are written together, and a kill may cost them
    kernel:launch({ threads = 1 }, out, p.a, p.b or 0)
    return p.a == 5 and gpu.skip "five" or { product = out:at(0) }
  end
  gpu.sweep { name = "grid", axes = { { a = gpu.range(1, 7) }, { b = { 1, 2, 3 } } }, run = run, metric = "product",
    better = "higher", where = function(p) return p.a ~= p.b end }
  gpu.sweep { name = "short", axes = { { a = { 8, 9 } } }, run = run, metric = "product" }
]]

local function sh(folder, command)
  return t.shell(("export GPULUA=%s; %s"):format(t.quote(t.binary), command), folder)
end

local function eventually(folder, command)
  local loop = "for i in $(seq 600); do %s && exit; sleep 0.2; done; squeue >&2; tail slurm-* >&2; exit 1"
  t.ends(sh(folder, loop:format(command)), 0)
end

local function submit(folder, words)
  return t.ends(sh(folder, "sbatch --parsable " .. words), 0).out:match "%d+"
end

local function await(folder) eventually(folder, '[ -z "$(squeue --noheader)" ]') end

local function sweep_rows(path)
  local rows = {}
  for _, row in ipairs(t.records(path, "row")) do
    local fields = { row.sweep, row.point, row.device, row.status, row.values, row.reason or "" }
    rows[#rows + 1] = row.sweep ~= "setup" and require("gpulua.native").json(fields) or nil
  end
  table.sort(rows)
  return rows
end

local expected = sweep_rows(t.ends(t.script(SCRIPT), 0).folder .. "/r.jsonl")

local function has_every_row_once(folder, results)
  t.ends(t.run { "merge", results, "--out", "all.jsonl", folder = folder }, 0, SHARDS .. " tasks")
  assert.same({ 20, expected }, { #expected, sweep_rows(folder .. "/all.jsonl") })
  assert.equal("20\n", sh(folder, "wc -l <ran").out)
  t.ends(t.run { "report", "all.jsonl", folder = folder }, 0, "highest: a=7 b=3, with product 21")
end

-- Slurm sends SIGTERM, and starts the job again when its old credential has expired.
local function requeue(folder, job)
  eventually(folder, "[ -e holding ]")
  t.ends(sh(folder, "scontrol requeue " .. job), 0)
end

local function was_resumed(folder, results)
  local path = ("%s/%s/1.jsonl"):format(folder, results)
  assert.equal(2, #t.records(path, "run"))
  assert.equal(0, table.remove(t.records(path, "end")).status)
end

describe("on Slurm,", function()
  test("a job array that starts at 1 gives the rows of one run", function()
    local folder = t.folder { ["s.lua"] = SCRIPT }
    local job = submit(folder, ("--array=1-%d %s s.lua --device host"):format(SHARDS, TEMPLATE))
    await(folder)
    has_every_row_once(folder, "results/" .. job)
  end)

  test("so does srun", function()
    local folder = t.folder { ["s.lua"] = SCRIPT }
    local task = [["$GPULUA" --device host --shard auto --out 'r/{host}-{shard}.jsonl' s.lua]]
    t.ends(sh(folder, ("srun -n %d %s"):format(SHARDS, task)), 0)
    assert.is_truthy(t.read(folder .. "/r/gpulua-node-2.jsonl"))
    has_every_row_once(folder, "r")
  end)

  test("a job array's task that is requeued goes on where it stopped", function()
    local folder = t.folder { ["s.lua"] = SCRIPT, hold = "" }
    local job = submit(folder, ("--array=0-%d %s s.lua --device host"):format(SHARDS - 1, TEMPLATE))
    requeue(folder, job .. "_1")
    await(folder)
    was_resumed(folder, "results/" .. job)
    has_every_row_once(folder, "results/" .. job)
  end)

  test("and so does a task of srun that is killed outright", function()
    local template = t.read(TEMPLATE):gsub("#SBATCH %-%-array[^\n]*\n", "")
    template = template:gsub("exec srun(.*)\n$", "srun%1 || sleep 120\n")
    local folder = t.folder { ["s.lua"] = SCRIPT, hold = "", ["job.sh"] = template }
    local job = submit(folder, ("--ntasks=%d job.sh s.lua --device host"):format(SHARDS))
    eventually(folder, ("[ -e holding ] && [ $(cat results/%s/[02].jsonl | grep -c '\"end\"') = 2 ]"):format(job))
    t.ends(sh(folder, ("scancel --signal=KILL %s.0"):format(job)), 0)
    t.ends(t.run { "merge", "results/" .. job, "--out", "a.jsonl", folder = folder }, 1, "(shard 1/3) was cut short")
    requeue(folder, job)
    await(folder)
    was_resumed(folder, "results/" .. job)
    has_every_row_once(folder, "results/" .. job)
  end)

  test("what could lose points is refused", function()
    local folder = t.folder { ["s.lua"] = SCRIPT }
    submit(folder, ("--array=2 --output=rerun %s s.lua --device host"):format(TEMPLATE))
    submit(folder, [[-n 4 --output=alone --wrap '"$GPULUA" --device host --shard auto s.lua']])
    await(folder)
    local terminal = sh(folder, [[script -qec 'srun -n 2 --pty "$GPULUA" --device host --shard auto -e ""' /dev/null]])
    t.contains(terminal.out, "srun's terminal")
    t.contains(t.read(folder .. "/rerun"), "may be a rerun")
    t.contains(t.read(folder .. "/alone"), "has 4 tasks, but this process was not started by srun")
    assert.is_nil(t.read(folder .. "/ran"))
  end)

  test("the template asks for a GPU, and fails on a node whose driver is gone", function()
    local folder = t.folder { ["s.lua"] = SCRIPT }
    local job = submit(folder, ("--array=0-1 --output=log %s s.lua"):format(TEMPLATE))
    t.contains(sh(folder, "scontrol show job " .. job).out, "gpu:1")
    await(folder)
    t.contains(t.read(folder .. "/log"), "no NVIDIA driver is installed")
    assert.is_nil(t.read(folder .. "/ran"))
  end, #gpu.devices() == 1, "a machine with no GPU")

  test("tasks that see several GPUs take one each, and a slow one is found", function()
    local code = [[gpu.emit("s", {}, { median = gpu.device().id == "cuda:2" and 1.2 or 1 })]]
    local folder = t.folder { ["s.lua"] = code }
    local stand_in = ("GPUS=AAAA LD_LIBRARY_PATH=%s/build/tests/listing"):format(t.root)
    t.ends(sh(folder, stand_in .. " srun -n 4 \"$GPULUA\" s.lua --out 'r/{host}-{device}.jsonl'"), 0)
    local found = t.run { "report", "r", "--outliers", "--expect", 4, folder = folder }
    t.contains(t.ends(found, 1).out, "gpulua-node  cuda:2  GPU-33333333", "1 of 4 devices is an outlier")
  end, t.toolkit, "the CUDA Toolkit")
end)
