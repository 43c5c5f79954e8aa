-- The 16-point sweep against nvbench, as whole processes, and whether their medians agree.
local nvbench = require "nvbench"
local programs = require "programs"
local scores = require "scores"
local sides = require "sides"

local TURNS = 5
local LONG, RELATIVE, ABSOLUTE = 50e-6, 0.02, 0.3e-6 -- the tolerances above and below that time

---@param n number
---@param block number
---@return string
local function name_of(n, block)
  return ("n = 2^%.0f, blocks of %d"):format(math.log(n, 2), block)
end

---@param program string
---@param ... string
---@return number seconds
---@return table<string, number> medians by point
local function run_nvbench(program, ...)
  return nvbench.run(program, "copy_point", function(n, block)
    return name_of(assert(tonumber(n)), assert(tonumber(block)))
  end, ...)
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local medians
  local ours, found = sides.sweep(TURNS, programs.gpulua(sides.folder .. "/sweep.lua"), function(point)
    return name_of(point.n, point.block)
  end)
  local work, program = "The 16-point sweep", opt.nvbench
  add({ work = work, against = "nvbench", unit = "s", ours = ours, faster = 85 }, program and function(score)
    score.theirs, medians = run_nvbench(program)
  end)
  add({ work = work, against = "nvbench, `entropy`", unit = "s", ours = ours, faster = 4 }, program and function(score)
    score.theirs = sides.take_turns(3, {
      function() return (run_nvbench(program, "--stopping-criterion", "entropy")) end,
    })
  end)
  if not medians then
    return
  end
  local long, short = {}, {}
  for name, own in pairs(found) do
    local theirs = assert(medians[name], "nvbench has no median for " .. name)
    local score = { against = "nvbench", unit = "s", ours = sides.median(own), theirs = theirs }
    score.work = ("Its furthest median %s 50 us: %s"):format(theirs > LONG and "above" or "below", name)
    score.within = theirs > LONG and RELATIVE or ABSOLUTE / theirs
    table.insert(theirs > LONG and long or short, score)
  end
  add(scores.worst(long))
  add(scores.worst(short))
end
