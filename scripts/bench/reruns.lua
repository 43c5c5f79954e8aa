-- How gpulua compare judges the 16-point sweep: reruns against a first run, and runs with a planted slowdown.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local opt = gpu.options { { "runs", default = 10, min = 1, help = "of each kind" } }

local folder <close> = programs.scratch()

---@param name string
---@param more number
---@return string path
local function run(name, more)
  local path = ("%s/%s.jsonl"):format(folder.path, name)
  programs.run(programs.gpulua(sides.folder .. "/sweep.lua", "--more", more, "--out", path, "--overwrite"))
  return path
end

local first = run("first", 0)
gpu.sweep {
  name = "compare",
  axes = { { planted = { 0, 0.1 } }, { run = gpu.range(1, opt.runs) } },
  run = function(p)
    local printed, _, status = programs.try { arg[-1], "compare", first, run("new", p.planted) }
    return { status = status, verdicts = printed:match("([^\n]*); threshold") }
  end,
}
