-- gpu.profile_program.
local check = require "gpulua.util.check"
local injection = require "gpulua.api.program.injection"
local inputs = require "gpulua.api.inputs"
local native = require "gpulua.native"
local units = require "gpulua.util.units"

local program = {}

---@param value any
---@param what string
---@return string
local function text_of(value, what)
  local text = type(value) == "number" and units.exact(units.whole(value)) or value
  if type(text) ~= "string" then
    check.fail("%s must be a string or a number, got %s", what, native.describe(value))
  elseif text:find("\0", 1, true) then
    check.fail("%s must not have a NUL byte", what)
  end
  return text
end

---@param options gpulua.ProgramOptions
---@return string[]
local function words_of(options)
  local words, count = {}, 0
  for key in pairs(options) do
    count = math.type(key) == "integer" and math.max(count, key) or count
  end
  for i = 1, math.max(1, count) do
    words[i] = text_of(options[i], i == 1 and "the program" or ("argument %d"):format(i - 1))
  end
  words[1] = native.expand(words[1])
  return words
end

---@param env table<string, string|number|false>
---@return string[]
local function settings_of(env)
  local settings = {}
  for name, value in pairs(env) do
    if type(name) ~= "string" or not name:find("^[^=\0]+$") then
      check.fail("env must have the names of variables as its keys, and has %s", native.describe(name))
    end
    settings[#settings + 1] = value and name .. "=" .. text_of(value, "env." .. name) or name
  end
  return settings
end

---@param list gpulua.ProgramWork[]
---@return table<integer|string, gpulua.ProgramWork> list in which a name also finds the longest that has it
local function with_names(list)
  return setmetatable(list, {
    __index = function(_, name)
      for _, each in ipairs(type(name) == "string" and list or {}) do
        if each.name == name then
          return each
        end
      end
    end,
  })
end

---Returns a plain table, which a sweep's `run` may give as its values. The entries are too many for a row, and so are
---not in it.
---@param found gpulua.ProgramSummary
---@return gpulua.ProgramProfile
local function result_of(found)
  local result = { status = found.ending.status, wall_time = found.ending.time, launches = 0 }
  result.warnings = found.warnings
  result.kernels, result.copies = with_names(found.kernels), with_names(found.copies)
  for _, kernel in ipairs(found.kernels) do
    result.launches = result.launches + kernel.calls
  end
  for _, used in ipairs(found.is_complete and found.gpus or {}) do
    result.gpu_time, result.idle_time = found.gpu, (result.idle_time or 0) + used.idle
  end
  return setmetatable(result, {
    __index = { entries = found.entries },
    __tostring = function()
      local text = require("gpulua.views.program").text(found, require("gpulua.views.screen").width())
      return (text .. table.concat(found.warnings, "\n")):match("^(.-)\n?$")
    end,
  })
end

---@param found gpulua.ProgramSummary
local function check_outcome(found)
  local name, ending = found.words[1], found.ending
  if ending.status ~= 0 then
    check.fail("%s %s", name, require("gpulua.views.program").ending(ending))
  elseif not found.is_complete then
    check.fail("the profile of %s is incomplete: %s", name, table.concat(found.warnings, "; "))
  elseif not found.gpus[1] then
    check.fail("%s ran nothing on a GPU", name)
  end
end

---@param options gpulua.ProgramOptions
---@return gpulua.ProgramProfile
function program.profile(options)
  check.type(options, "table", "the program and its arguments")
  local words = words_of(options)
  check.named_keys(options, #words, { "env", "lines", "check" })
  check.optional(options.env, "table", "env")
  check.optional(options.lines, "boolean", "lines")
  check.optional(options.check, "boolean", "check")
  local request = { words = words, settings = settings_of(options.env or {}), lines = options.lines ~= false }
  local problem = injection.problem()
  check.or_fail(not problem, problem)
  if native.outbox() or native.in_body() then
    check.fail("gpu.profile_program cannot run in a worker, a measurement, a capture or a task")
  end
  native.sync_all()
  inputs.note_read(native.find_program(request.words[1]))
  inputs.note_command()
  local found = check.or_fail(injection.run(request))
  if options.check ~= false then
    check_outcome(found)
  end
  return result_of(found)
end

return program
