-- The command line: decides what to run, and returns the exit status.
local flags = require "gpulua.flags"
local native = require "gpulua.native"
local process = require "gpulua.process"
local sources = require "gpulua.sources"

local cli = {}

local USAGE = [[
Usage: gpulua [flags] SCRIPT [flags]    run a Lua script, or a bundled one such as experiments/stream.lua
       gpulua -e CODE                   run Lua code
       gpulua devices                   list the devices
       gpulua list                      list the bundled experiments
       gpulua counters [PATTERN]        list the device's counters; with --chip NAME, those of a chip
       gpulua SCRIPT --help             show a script's own flags

]]

local command_names = { devices = true, list = true, counters = true }

---@param status integer
---@param problem any
---@return integer
local function fail(status, problem)
  io.stderr:write("gpulua: ", problem, "\n")
  return status
end

---@param name string
---@return string? path
local function find_script(name)
  for _, path in ipairs { name, native.root .. "/lua/" .. name } do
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
  if not source then
    path = find_script(name)
    if not path then
      return nil, fail(2, ("there is no script or command '%s'; see 'gpulua list' and 'gpulua --help'"):format(name))
    end
    source, problem = sources.read(path)
  end
  if source then
    source, problem = sources.text(source, name)
  end
  if not source then
    return nil, fail(2, problem)
  end
  local chunk, mistake =
    load(path and source:gsub("^#", "--") or source, path and "@" .. path or "=(command line)", "t")
  if not chunk then
    return nil, fail(1, mistake)
  end
  return { name = name, path = path, source = source, chunk = chunk }
end

---@param line gpulua.CommandLine
---@return integer
local function run_command(line)
  if line.out[1] then
    return fail(2, ("%s makes no rows for --out"):format(line.target))
  end
  local ok, problem = pcall(require("gpulua.commands")[line.target], line.rest)
  return problem and fail(ok and 2 or 1, problem) or 0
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
  local plan = from_environment("GPULUA_INJECT")
  local problem = plan and process.inject(plan)
  if problem then
    return "GPULUA_INJECT: " .. problem
  end
  local origin = line.device and "--device: " or "GPULUA_DEVICE: "
  line.device = line.device or from_environment("GPULUA_DEVICE")
  problem = line.device and process.select_device(line.device)
  return problem and origin .. problem
end

---@param words string[] with the program's name at 0
---@return integer status
function cli.main(words)
  local line, problem = flags.split(words)
  local is_script = line.code or line.target and not command_names[line.target]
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
  elseif not line.target and not line.code then
    io.stderr:write(USAGE, flags.help(), "\n")
    return 2
  end
  problem = apply_settings(line)
  if problem then
    return fail(2, problem)
  elseif not is_script then
    return run_command(line)
  end
  local output, obstacle = require("gpulua.output").new(line.help and {} or line.out, line.overwrite)
  if not output then
    return fail(2, obstacle)
  end
  local script, status = load_script(line)
  return script and require("gpulua.runner").run(script, line, words, output) or status --[[@as integer]]
end

return cli
