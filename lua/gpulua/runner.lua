-- Runs a script: in a child process whose records come back to this one, or in this process.
local native = require "gpulua.native"
local options = require "gpulua.options"
local process = require "gpulua.process"
local results = require "gpulua.results"
local sources = require "gpulua.sources"

local runner = {}

---@class gpulua.Script
---@field name string as the user gave it
---@field path string? nil for -e
---@field source string
---@field chunk function

---@param problem any
local function report(problem)
  local has_text = type(problem) ~= "table" or (getmetatable(problem) or {}).__tostring
  io.stderr:write("gpulua: ", has_text and tostring(problem) or "the script raised a table as its error", "\n")
end

---Notes the script's own Lua modules as they load.
local function watch_modules()
  local search = package.searchers[2]
  package.searchers[2] = function(name)
    local loader, path = search(name)
    if type(path) == "string" and not name:find("^gpulua%.") and name ~= "argparse" then
      results.source(name, sources.read(path) or "")
    end
    return loader, path
  end
end

---@param script gpulua.Script
---@param line gpulua.CommandLine
---@param words string[]
local function prepare(script, line, words)
  local folder = script.path and sources.folder_of(script.path) or "."
  native.script_folder(folder)
  if not folder:find("[?;]") then
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(folder, folder, package.path)
    package.cpath = ("%s/?.so;%s"):format(folder, package.cpath)
  end
  _G.arg = table.move(line.rest, 1, #line.rest, 1, { [0] = script.path or script.name, [-1] = words[0] })
  options.invocation = { name = script.name, words = line.rest, about = sources.about(script.source), help = line.help }
end

---Never returns.
---@param script gpulua.Script
---@param line gpulua.CommandLine
---@param finish fun(status: integer): integer the last step before the process ends
local function execute(script, line, finish)
  ---@param status integer
  ---@param failed boolean?
  local function leave(status, failed)
    local idle = false
    if not failed then
      local problem
      idle, problem = pcall(native.sync_all)
      if not idle and not process.signal() then
        report(problem)
        status = 1
      end
    end
    process.stop_listening()
    if process.signal() then
      report(process.signal() == 2 and "interrupted" or "terminated")
      status = 128 + process.signal()
    end
    if status ~= 2 then
      results.begin()
    end
    process.exit(finish(status), idle)
  end

  rawset(os, "exit", function(code)
    local status = (code == nil or code == true) and 0 or code == false and 1 or math.tointeger(code)
    if not status then
      native.fail("the exit status must be an integer or a boolean, got " .. native.describe(code))
    end
    leave(status --[[@as integer]])
  end)

  local unstarted = options.invocation --[[@as gpulua.Invocation]]
  local ok, problem = process.run(script.chunk, table.unpack(line.rest))
  if ok and line.help then
    print(options.help_without_options(unstarted))
  elseif not ok and not process.signal() then
    report(problem)
  end
  leave(ok and 0 or 1, not ok)
end

---@param status integer
---@param problem string?
---@return integer
local function unless_problem(status, problem)
  if problem then
    report(problem)
  end
  return problem and status == 0 and 1 or status
end

---@param child file*
---@param output gpulua.Output
---@param run_record fun(devices: gpulua.Device[]): string
---@return integer status
local function supervise(child, output, run_record)
  local problem
  for text in child:lines("L") do
    problem = text:sub(-1) == "\n" and output:write(text) or nil -- a child that died may leave half a record
    if problem then
      process.stop_child()
      process.wait_for_child()
      output:finish(1)
      return unless_problem(1, problem)
    end
  end
  local status, crash = process.wait_for_child()
  if crash then
    report(
      (
        "the script's process died (%s). A kernel or a C module may have used a bad address; "
        .. "--in-process runs it where a debugger can see"
      ):format(crash)
    )
  end
  if (crash or status > 128) and not output.files and output.paths[1] then
    problem = output:write(run_record {}) -- or an older run's file would pass for this one's
  end
  return unless_problem(status, problem or output:finish(status))
end

---Whether anything in a script could look at its arguments.
---@param source string
---@return boolean
local function reads_arguments(source)
  local rest = source:gsub("require%s*%(?%s*[\"']gpulua[\"']", "")
  for _, sign in ipairs { "options", "%f[%w_]arg%f[^%w_]", "%.%.%.", "require", "dofile", "load" } do
    if rest:find(sign) then
      return true
    end
  end
  return false
end

---@param script gpulua.Script
---@param line gpulua.CommandLine
---@param words string[] the whole command line
---@param output gpulua.Output
---@return integer status
function runner.run(script, line, words, output)
  prepare(script, line, words)
  if line.help and not script.source:gsub("%-%-[^\n]*", ""):find("%.%s*options%f[^%w_]") then
    print(options.help_without_options(options.invocation))
    return 0
  elseif line.rest[1] and not reads_arguments(script.source) then
    report(
      ("%s takes no arguments, and '%s' is not a common flag; see 'gpulua --help'"):format(script.name, line.rest[1])
    )
    return 2
  end
  local started, in_process = os.time(), line["in-process"]
  ---@param devices gpulua.Device[]
  ---@return string
  local function run_record(devices)
    local command = table.move(words, 0, #words, 1, {})
    return require("gpulua.records").run(command, script.name, script.source, started, devices)
  end
  local child = not in_process and process.start_child()
  if child then
    return supervise(child, output, run_record)
  end
  if line.device and not line.help then
    local found, problem = pcall(gpu.device)
    if not found then
      return unless_problem(1, problem --[[@as string]])
    end
  end
  local write_problem
  if #line.out > 0 and not line.help then
    watch_modules()
    results.send_to {
      run = function()
        return run_record(require("gpulua.records").devices_in_use())
      end,
      write = not in_process and process.send or function(text)
        write_problem = write_problem or output:write(text)
        if write_problem and not text:find('^{"record":"run"') then
          os.exit(1)
        end
      end,
    }
  end
  execute(script, line, function(status)
    return unless_problem(status, write_problem or output:finish(status))
  end)
  return 1
end

return runner
