-- The 16-point sweep against nvbench, as whole processes, and whether their medians agree.
local from_json = require("gpulua.native").from_json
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
  local folder <close>, medians = programs.scratch(), {}
  local _, seconds = programs.run { program, "--devices", 0, "--json", folder.path .. "/out.json", ... }
  local file <close> = assert(io.open(folder.path .. "/out.json"))
  for _, state in ipairs(from_json(file:read("a")).benchmarks[1].states) do
    for _, summary in ipairs(state.summaries) do
      if summary.tag == "nv/cold/time/gpu/median" then
        local n, block = tonumber(state.axis_values[1].value), tonumber(state.axis_values[2].value)
        medians[name_of(assert(n), assert(block))] = tonumber(summary.data[1].value)
      end
    end
  end
  return seconds, medians
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local found, medians = {}, nil
  local ours = sides.take_turns(TURNS, {
    function()
      local rows, seconds = programs.rows_of(programs.gpulua(sides.folder .. "/sweep.lua"))
      for _, row in ipairs(rows) do
        local name = name_of(row.point.n, row.point.block)
        found[name] = found[name] or {}
        table.insert(found[name], row.values.median)
      end
      return seconds
    end,
  })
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
