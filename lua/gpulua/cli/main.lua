-- The command line: decides what to run, and returns the exit status.
local check = require "gpulua.util.check"
local flags = require "gpulua.api.flags"
local native = require "gpulua.native"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"

local main = {}

local USAGE = [[
Usage: gpulua [flags] SCRIPT [flags]    run a Lua script, or a bundled one such as experiments/stream.lua
       gpulua -e CODE                   run Lua code
       gpulua                           start the REPL, or run a script that is piped in
       gpulua -i SCRIPT                 run a script, then start the REPL with its variables
       gpulua devices                   list the devices
       gpulua list                      list the bundled experiments
       gpulua counters [PATTERN]        list the device's counters; with --chip NAME, those of a chip
       gpulua report FILE...            print results; with --out, convert them or draw them (.svg .png .html)
                                        [--sweep NAME] [--x NAME] [--y NAME] [--series NAMES]
       gpulua report FILE... --outliers name the devices that are slow or broken [--threshold 5%] [--expect N]
                                        [--better lower|higher], for a metric with no known direction
       gpulua merge FILE... --out X     join the results of shards, or of many devices
       gpulua compare OLD NEW           judge results against older ones [--threshold 3%] [--strict]
                                        [--better lower|higher], for a metric with no known direction
       gpulua SCRIPT --help             show a script's own flags

]]

---@alias gpulua.Command fun(line: gpulua.CommandLine): integer?, string? gives a status other than 0, and why

-- The module that has each command, and the common flags that it takes.
local COMMANDS = {
  devices = { "commands", device = true },
  list = { "commands", device = true },
  counters = { "commands", device = true },
  report = { "report", device = true, out = true, overwrite = true },
  merge = { "merge", device = true, out = true, overwrite = true },
  compare = { "compare", device = true },
}
local MAX_COUNTERS = 1024

---@param status integer
---@param problem any
---@return integer
local function fail(status, problem)
  check.notice("%s", problem)
  return status
end

---@param name string
---@return string? path
local function find_script(name)
  for _, path in ipairs { native.expand(name), native.root .. "/lua/" .. name } do
    if process.path_kind(path) then
      return path
    end
  end
end

---@param line gpulua.CommandLine
---@return gpulua.Script? script
---@return integer? status
local function load_script(line)
  local name, source, path, problem = line.target or "-e CODE", line.code, nil, nil
  local label = "=(command line)"
  if not source and not line.target then
    return { name = "-i", label = label, source = "" }
  elseif name == "-" then
    label, source, problem = "=stdin", sources.read_all(io.stdin, "the standard input")
  elseif not source then
    path = find_script(name)
    if not path then
      return nil, fail(2, ("there is no script or command '%s'; see 'gpulua list' and 'gpulua --help'"):format(name))
    end
    label, source, problem = "@" .. path, sources.read(path)
  end
  if source then
    source, problem = sources.text(source, name)
  end
  if not source then
    return nil, fail(2, problem)
  end
  local code = line.code and source or source:gsub("^#", "--")
  local chunk, mistake = load(code, label, "t")
  if not chunk then
    return nil, fail(1, mistake)
  end
  return { name = name, path = path, label = label, source = source, code = code, chunk = chunk }
end

---@param line gpulua.CommandLine
---@return integer
local function run_command(line)
  local command = COMMANDS[line.target]
  for _, name in ipairs(line.given) do
    if not command[name] then
      return fail(2, ("'gpulua %s' has no use for --%s"):format(line.target, name))
    end
  end
  local ok, status, problem = pcall(require("gpulua.cli." .. command[1])[line.target], line)
  status = not ok and fail(1, status) or problem and fail(status, problem) or status or 0
  process.exit(status, true) -- which also reports output that could not be written
  return status
end

---@param line gpulua.CommandLine
---@param words string[]
---@return gpulua.Job? job without its script and its output
---@return string? problem
local function read_job(line, words)
  local axes, problem = require("gpulua.api.overrides").split(line.axis)
  local timeout = line.timeout and require("gpulua.util.units").parse_seconds(line.timeout)
  local counters = require("gpulua.api.options").read("list", table.concat(line.counters, ",")) or {}
  local shard, unshared = require("gpulua.run.launcher").read_shard(not line.help and line.shard or nil)
  if not (axes and shard) then
    return nil, problem or unshared
  elseif line.shard and line.interactive then
    return nil, "--shard is for a script that runs by itself, and not for the REPL"
  elseif line.timeout and not (timeout and timeout > 0) then
    return nil, ("--timeout must be a time above 0, such as 30, 0.5 or 10m, not '%s'"):format(line.timeout)
  elseif timeout and (line["in-process"] or line.interactive) then
    local mode = line.interactive and "the REPL" or "--in-process"
    return nil, ("--timeout needs the supervising process, which %s leaves out"):format(mode)
  elseif line.interactive and line.resume then
    return nil, "--resume cannot be used with the REPL, since what is typed there cannot be run again"
  elseif line.axis[1] and not line.target and not line.code then
    return nil, "--axis is for a script's sweeps, and there is no script"
  elseif line.resume and line.overwrite then
    return nil, "--resume keeps a file and --overwrite replaces it; give one of them"
  elseif line.counters[1] and not counters[1] or #counters > MAX_COUNTERS then
    return nil, ("--counters needs 1 to %d names, with commas between"):format(MAX_COUNTERS)
  end
  local job = { line = line, words = words, axes = axes, timeout = timeout, counters = counters, shard = shard }
  job.started, job.asked = os.time(), line.device
  job.repl = line.interactive and require("gpulua.repl.loop").run or nil
  return job
end

---@param line gpulua.CommandLine
---@param words string[]
---@return integer
local function run_script(line, words)
  local job, problem = read_job(line, words)
  if not job then
    return fail(2, problem)
  end
  local script, status = load_script(line)
  if not script then
    return status --[[@as integer]]
  end
  job.script = script
  local placeholders = require "gpulua.run.placeholders"
  local needs_device, unknown = placeholders.check(line)
  if unknown then
    return fail(2, unknown)
  elseif line.device == "all" and not line.help then
    return require("gpulua.run.multi_gpu").run(job)
  end
  local found = needs_device and require("gpulua.run.device_probe").take(true)
  local device = found and (found.selected or { id = "none", name = "" }) or nil
  job.line = placeholders.fill(line, job.shard, device)
  local output, obstacle = require("gpulua.run.output").new(job.line)
  if not output then
    return fail(2, obstacle)
  end
  job.output = output
  return require("gpulua.run.runner").run(job)
end

---@param name string
---@return string?
local function from_environment(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@param line gpulua.CommandLine
---@return string? problem
local function apply_settings(line)
  local origin = line.device and "--device: " or "GPULUA_DEVICE: "
  line.device = line.device or from_environment("GPULUA_DEVICE")
  process.set_local_rank(require("gpulua.run.launcher").local_rank())
  local problem = line.device and line.device ~= "all" and process.select_device(line.device) or nil
  return problem and origin .. problem
end

---@param words string[] with the program's name at 0
---@return integer status
function main.main(words)
  local line, problem = flags.split(words)
  local is_script = line.code or line.target and not COMMANDS[line.target]
  if problem then
    return fail(2, problem)
  elseif line.version then
    print(
      ("gpulua %s (%s, %s)"):format(gpu.version, _VERSION, native.toolkit and "CUDA " .. native.toolkit or "host only")
    )
    return 0
  elseif line.help and not is_script then
    print(USAGE .. flags.help())
    return 0
  elseif line.interactive and line.target and not is_script then
    return fail(2, ("-i is for a script, and '%s' is a command"):format(line.target))
  elseif not line.target and not line.code then
    line.interactive = line.interactive or process.terminal_width(io.stdin) ~= nil
    line.target, is_script = not line.interactive and "-" or nil, true
  end
  problem = apply_settings(line)
  if problem then
    return fail(2, problem)
  end
  return is_script and run_script(line, words) or run_command(line)
end

return main
