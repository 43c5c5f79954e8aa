-- How gpulua compare judges the 16-point sweep: reruns against a first run, and runs with a planted slowdown.
local gpu = require "gpulua"

local opt = gpu.options { { "runs", default = 10, min = 1, help = "of each kind" } }

---@param word string
---@return string
local function quote(word)
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

local folder = assert(io.popen("mktemp -d")):read("l")
local program, script = quote(arg[-1]), quote((arg[0]:gsub("reruns%.lua$", "sweep.lua")))

---@param name string
---@param more number
---@return string path quoted
local function run(name, more)
  local path = quote(("%s/%s.jsonl"):format(folder, name))
  local format = "%s %s --device %s --more %g --out %s --overwrite >/dev/null 2>&1"
  assert(os.execute(format:format(program, script, gpu.device().id, more, path)), "the sweep failed")
  return path
end

local first = run("first", 0)
gpu.sweep {
  name = "compare",
  axes = { { planted = { 0, 0.1 } }, { run = gpu.range(1, opt.runs) } },
  run = function(p)
    local pipe = assert(io.popen(("%s compare %s %s 2>/dev/null"):format(program, first, run("new", p.planted))))
    local verdicts = pipe:read("a"):match("([^\n]*); threshold")
    return { status = select(3, pipe:close()), verdicts = verdicts }
  end,
}
os.execute("rm -r " .. quote(folder))
