-- What gpulua profile costs a launch-bound PyTorch loop, and the time that it gives a kernel, against torch.profiler.
local programs = require "programs"
local sides = require "sides"

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local work, script = "A PyTorch launch, profiled with its line", sides.folder .. "/peers/torch_loop.py"
  local score = { work = work, against = "torch.profiler", unit = "s", faster = 1 }
  if not programs.has_module(opt.python, "torch") then
    add(score)
    return
  end
  local folder <close> = programs.scratch()
  local path = folder.path .. "/rows.jsonl"
  local alone, theirs, their_kernel = programs.figures_in((programs.run { opt.python, "-B", script, "both" }))
  local printed = programs.run { arg[-1], "profile", "--out", path, opt.python, "-B", script }
  assert(printed:find("torch_loop.py:%d+"), printed)
  score.ours, score.theirs = programs.figures_in(printed), theirs
  add(score)
  add { work = work, against = "alone", unit = "s", ours = score.ours, theirs = alone, at_most = 1.56 }
  add({ work = "A PyTorch kernel's time", against = "torch.profiler", unit = "s", within = 0.02 }, function(kernel)
    for _, row in ipairs(programs.rows_in(path)) do
      kernel.ours = (row.point.kernel or ""):find("neg_kernel") and row.values.mean or kernel.ours
    end
    kernel.theirs = assert(kernel.ours and their_kernel, "a side has no time for the kernel")
  end)
end
