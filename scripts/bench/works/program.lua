-- What gpulua profile costs a compiled program, against that program alone and under nsys.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local TURNS, LAUNCHES, MANY_LAUNCHES, WARM_LAUNCHES = 3, 100000, 1000000, 100
local LONG_LAUNCHES, LONG_BYTES = 500, 1 << 30

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local folder <close> = programs.scratch()
  local loop = folder.path .. "/launch_loop"
  programs.run { "nvcc", "-g", "-O2", "-arch=native", sides.folder .. "/launch_loop.cu", "-o", loop }

  ---@param ... string|number a command that runs the loop
  ---@return fun(): number
  local function per_launch(...)
    local words = { ... }
    return function() return (programs.figures_in((programs.run(words)))) end
  end

  local alone, bare, with_lines = sides.take_turns(TURNS, {
    per_launch(loop, LAUNCHES, 0),
    per_launch(arg[-1], "profile", "--no-lines", loop, LAUNCHES, 0),
    per_launch(arg[-1], "profile", loop, LAUNCHES, 0),
  })
  local work = "A program's empty launch, profiled"
  add { work = work .. " with no lines", against = "alone", unit = "s", ours = bare, theirs = alone, at_most = 1.4 }
  add { work = work, against = "alone", unit = "s", ours = with_lines, theirs = alone, at_most = 1.7 }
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
    local printed = programs.run { arg[-1], "profile", loop, MANY_LAUNCHES, 0 }
    score.ours, score.theirs = gpu.now() - select(3, programs.figures_in(printed)), 1
    assert(printed:find((" %d [^\n]* launch_loop.cu:%%d+ +empty\n"):format(MANY_LAUNCHES + WARM_LAUNCHES)), printed)
  end)
end
