-- Runs one benchmark of the program that is built from peers/nvbench*.cu.
local from_json = require("gpulua.native").from_json
local programs = require "programs"

local nvbench = {}

---@param program string
---@param benchmark string
---@param name_of fun(first: string, second: string): string names a point by the values of its two axes
---@param ... string more arguments
---@return number seconds of the whole process
---@return table<string, number> medians by point
function nvbench.run(program, benchmark, name_of, ...)
  local folder <close>, medians = programs.scratch(), {}
  local path = folder.path .. "/out.json"
  local _, seconds = programs.run { program, "--json", path, "--benchmark", benchmark, "--devices", 0, ... }
  local file <close> = assert(io.open(path))
  for _, state in ipairs(from_json(file:read("a")).benchmarks[1].states) do
    for _, summary in ipairs(state.summaries) do
      if summary.tag == "nv/cold/time/gpu/median" then
        medians[name_of(state.axis_values[1].value, state.axis_values[2].value)] = tonumber(summary.data[1].value)
      end
    end
  end
  return seconds, medians
end

return nvbench
