-- What gpulua profile costs a compiled program, against that program alone, under CUPTI's tracing alone and under nsys.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local TURNS, LAUNCHES, MANY_LAUNCHES = 3, 100000, 1000000
local LONG_LAUNCHES, LONG_BYTES = 500, 1 << 30

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local folder <close> = programs.scratch()
  local loop = sides.launch_loop(folder.path)

  ---@param ... string|number a command that runs the loop
  ---@return fun(): number
  local function per_launch(...)
    local words = { ... }
    return function() return (programs.figures_in((programs.run(words)))) end
  end

  local alone, traced, bare, with_lines = sides.take_turns(TURNS, {
    per_launch(loop, LAUNCHES, 0),
    per_launch("env", "CUDA_INJECTION64_PATH=" .. sides.build .. "/bench/tracing.so", loop, LAUNCHES, 0),
    per_launch(arg[-1], "profile", "--no-lines", loop, LAUNCHES, 0),
    per_launch(arg[-1], "profile", loop, LAUNCHES, 0),
  })
  local work = "A program's empty launch, profiled"
  -- The second targets are the first over 1.3, which is what tracing alone costs on a fast host.
  for _, case in ipairs { { work .. " with no lines", bare, 1.4, 1.08 }, { work, with_lines, 1.7, 1.31 } } do
    add { work = case[1], against = "alone", unit = "s", ours = case[2], theirs = alone, at_most = case[3] }
    add { work = case[1], against = "CUPTI's tracing", unit = "s", ours = case[2], theirs = traced, at_most = case[4] }
  end
  local nsys = opt.nsys or programs.exists("nsys") and "nsys"
  add({ work = work, against = "nsys", unit = "s", ours = with_lines, faster = 1 }, nsys and function(score)
    local words = { nsys, "profile", "--trace=cuda,nvtx", "--output=" .. folder.path .. "/nsys", loop, LAUNCHES, 0 }
    score.theirs = programs.figures_in((programs.try(words)))
  end)

  add({ work = "A GPU-bound program, profiled", against = "alone", unit = "s", at_most = 1.01 }, function(score)
    score.ours, score.theirs = sides.take_turns(TURNS, {
      per_launch(arg[-1], "profile", loop, LONG_LAUNCHES, LONG_BYTES),
      per_launch(loop, LONG_LAUNCHES, LONG_BYTES),
    })
  end)

  add({ work = "The wait for a table of 10^6 launches", against = "a limit", unit = "s", at_most = 1 }, function(score)
    local ended = select(3, programs.figures_in(sides.profile_loop(loop, MANY_LAUNCHES)))
    score.ours, score.theirs = gpu.now() - ended, 1
  end)
end
