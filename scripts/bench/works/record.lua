-- What a recording costs its program, how soon it gives a time, and whether that is the kernel's time in the program.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local TURNS, START_UP_SECONDS = 3, 30

-- It is measured inside a profile, so that tracing slows the kernel as much as it did in the program.
local WARM = [[for _, folder in ipairs(gpu.recordings(%q)) do
  local old <close> = gpu.recording(folder):check()
  local result
  gpu.profile(function() result = gpu.measure(old, { cache = "warm", timer = "kernel" }) end)
  gpu.emit("warm", { kernel = old.name }, result, { quiet = true })
end]]

-- The comment makes each turn's source a new one.
local EDITED = [[local old = gpu.recording(%q)
local kernel = gpu.kernel { source = [=[__global__ void mine(int n, const float2 *x, float2 *y) { // %f
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (2 * i < n) y[i] = make_float2(0.5f * y[i].x + x[i].x, 0.5f * y[i].y + x[i].y);
}]=] }
print(gpu.measure(old:with { kernel = kernel, threads = old.args[1] // 2 }:check { rtol = 1e-6 }))]]

---@param folder string
---@return number seconds from the start of gpulua replay until it has printed the time
local function until_time(folder)
  local started, seconds = gpu.now(), nil
  local printed <close> = programs.output_of(programs.gpulua("replay", folder))
  for line in printed:lines() do
    seconds = seconds or line:find("^time: ") and gpu.now() - started
  end
  return (assert(seconds, "gpulua replay printed no time"))
end

---Adds a row for each recorded kernel, against its mean time in a profile of the program.
---@param add bench.Add
---@param folders string[]
---@param program string[]
local function add_warm_times(add, folders, program)
  local path, means = folders[1] .. ".jsonl", {}
  programs.run { arg[-1], "profile", "--no-lines", "--out", path, table.unpack(program) }
  for _, row in ipairs(programs.rows_in(path)) do
    means[row.point.kernel or ""] = row.values.mean
  end
  for _, folder in ipairs(folders) do
    for _, row in ipairs((programs.rows_of(programs.gpulua("-e", WARM:format(folder))))) do
      local theirs = assert(means[row.point.kernel], "the profile lacks " .. row.point.kernel)
      local work = ("A warm replay of `%s`"):format(row.point.kernel:match("^[^<]*"):match("[%w_]*$"):sub(1, 36))
      local ours, within = row.values.median, math.max(0.05, 1e-6 / theirs)
      add { work = work, against = "its program", unit = "s", ours = ours, theirs = theirs, within = within }
    end
  end
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local scratch <close> = programs.scratch()
  local program, blend, negate = scratch.path .. "/slow_start", scratch.path .. "/blend", scratch.path .. "/negate"
  programs.run { "nvcc", "-O2", "-arch=native", sides.folder .. "/slow_start.cu", "-o", program }
  ---@param work string
  ---@param limit number seconds
  ---@param turns integer
  ---@param measure fun(): number
  local function add_limited(work, limit, turns, measure)
    add({ work = work, against = "a limit", unit = "s", at_most = 1 }, function(score)
      score.ours, score.theirs = sides.take_turns(turns, { measure }), limit
    end)
  end

  add_limited("A program's pause for a recording of 200 MB", 0.5, TURNS, function()
    local printed = programs.run { arg[-1], "record", "--kernel=blend", "--overwrite", "--out", blend, program }
    return (programs.figures_in(printed))
  end)
  add_limited("`gpulua replay` of that, until its time", 1.5, 1, function() return until_time(blend) end)

  local ncu = opt.ncu or programs.exists("ncu") and "ncu"
  local edited = { work = "From an edit to a verified time", against = "ncu", unit = "s", faster = 15 }
  edited.ours = sides.take_turns(TURNS, {
    function() return select(2, programs.run(programs.gpulua("-e", EDITED:format(blend, gpu.now())))) end,
  })
  add(edited, ncu and function(score)
    local words = { ncu, "--clock-control=none", "--kernel-name=blend", "--launch-count=1", program, START_UP_SECONDS }
    score.theirs = select(2, programs.run(words))
  end)

  programs.run { arg[-1], "record", "--kernel=negate", "--out", negate, program }
  add_warm_times(add, { blend, negate }, { program })
  if programs.has_module(opt.python, "torch") then
    local folder, python = scratch.path .. "/torch", { opt.python, "-B", sides.folder .. "/peers/torch_kernels.py" }
    programs.run { arg[-1], "record", "--range=first", "--count=3", "--stop", "--out", folder, table.unpack(python) }
    add_warm_times(add, { folder }, python)
  end
end
