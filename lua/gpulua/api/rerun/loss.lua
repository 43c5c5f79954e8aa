-- The variables that lack what the points of an earlier process did to them, and which new rows may depend on those.
-- A local is lost at once. Reads of a global or a buffer can be seen, so one of those is lost only when it is read.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local strings = require "gpulua.util.strings"
local variables = require "gpulua.api.rerun.variables"

local loss = {}

---@class gpulua.Loss
---@field names table<string, boolean> of the lost variables
---@field tables table<table, boolean> those that they hold
---@field sweep string the first sweep that lost any
---@field older table<string, boolean> the name and digest of each variable that the script had then
---@field serial integer of the newest handle then
local Loss = {}
Loss.__index = Loss

---@param names table<string, boolean>
---@param sweep string
---@return string
local function describe(names, sweep)
  local shown = table.concat(check.sorted_keys(names), "', '"):gsub("_G%.", "")
  return strings.to_utf8(("'%s' lacks what the points of '%s' did to it in an earlier process"):format(shown, sweep))
end

---Returns why a row fails that may depend on these variables.
---@param names table<string, boolean>
---@param sweep string
---@return string
function loss.reason(names, sweep)
  return describe(names, sweep) .. ", and this row may depend on it. Return what later rows need in the points' values"
end

---@return string reason for failing a row
function Loss:reason()
  return loss.reason(self.names, self.sweep)
end

---Whether any variable is lost, shares a table with a lost one, or is newer than the loss and so may come from it.
---@param reached gpulua.Variables
---@return boolean
function Loss:touches(reached)
  for _, variable in ipairs(reached.list) do
    local kind = type(variable.value)
    local is_module = reached.skipped[variable.value] or variable.is_metatable
    local is_data = kind ~= "userdata" and kind ~= "function" and not is_module
    if self.names[variable.name] or is_data and not self.older[variable.name .. variable.quick] then
      return true
    end
    for each in pairs(next(self.tables) and reached:tables_of(variable) or {}) do
      if self.tables[each] then
        return true
      end
    end
  end
  return reached.newest > self.serial
end

---@param session gpulua.RunSession
---@param sweep string
---@param name string
---@param tables table<table, boolean>? that the variable holds
local function add(session, sweep, name, tables)
  if not session.loss then
    local made = { names = {}, tables = {}, sweep = sweep, older = {}, serial = native.last_serial() }
    session.loss = setmetatable(made, Loss)
    for _, variable in ipairs(variables.in_scope().list) do
      session.loss.older[variable.name .. variable.quick] = true
    end
  end
  if not session.loss.names[name] then
    session.loss.names[name] = true
    check.notice("warning: %s", strings.printable(describe({ [name] = true }, sweep)))
    for each in pairs(tables or {}) do
      session.loss.tables[each] = true
    end
  end
end

-- The metatable of the globals, once some are kept out of that table so that reading them can be seen.
---@type { hidden: table<string, { value: any, on_read: fun() }>, __index: function, __newindex: function }
local trap = { hidden = {} }

function trap.__index(_, key)
  local hidden = trap.hidden[key]
  if hidden then
    hidden.on_read()
    return hidden.value
  end
end

function trap.__newindex(globals, key, value)
  trap.hidden[key] = nil
  rawset(globals, key, value)
end

---Has a global lost when the top level reads it, unless it is assigned first. A point that reads it fails.
---@param session gpulua.RunSession
---@param sweep string
---@param name string
---@param tables table<table, boolean>
local function lose_when_read(session, sweep, name, tables)
  local globals, key = package.loaded._G, name:sub(#"_G." + 1)
  setmetatable(globals, trap)
  local function on_read()
    if session.in_sweep then
      error(loss.reason({ [name] = true }, sweep), 0)
    end
    add(session, sweep, name, tables)
  end
  trap.hidden[key] = trap.hidden[key] or { value = rawget(globals, key), on_read = on_read }
  rawset(globals, key, nil)
end

---Whether a variable of another name holds any of the tables.
---@param name string
---@param tables table<table, boolean>
---@return boolean
local function is_shared(name, tables)
  local all = next(tables) and variables.in_scope()
  for _, variable in ipairs(all and all.list or {}) do
    for each in pairs(all and variable.name ~= name and all:tables_of(variable) or {}) do
      if tables[each] then
        return true
      end
    end
  end
  return false
end

---Loses the variables that a sweep's points change.
---@param session gpulua.RunSession
---@param sweep string
---@param names table<string, boolean>
---@param reached gpulua.Variables by that sweep's functions
function loss.of_variables(session, sweep, names, reached)
  local can_trap = (debug.getmetatable(package.loaded._G) or trap) == trap
  for _, name in ipairs(check.sorted_keys(names)) do
    local tables = {}
    for _, variable in ipairs(reached.list) do
      for each in pairs(variable.name == name and reached:tables_of(variable) or {}) do
        tables[each] = true
      end
    end
    if can_trap and name:find("^_G%.") and not is_shared(name, tables) then
      lose_when_read(session, sweep, name, tables)
    else
      add(session, sweep, name, tables)
    end
  end
end

---@param buffer gpulua.Buffer
---@return string name of a variable that holds it, or else what it prints as
local function name_of(buffer)
  for _, variable in ipairs(variables.in_scope().list) do
    if rawequal(variable.value, buffer) then
      return variable.name
    end
  end
  return tostring(buffer)
end

---Has each buffer that exists now lost when the top level reads it, unless it is overwritten first.
---@param session gpulua.RunSession
---@param sweep string
function loss.of_buffers(session, sweep)
  local told = {}
  require("gpulua.api.rerun.old_buffers").watch(function(buffer, serial)
    if not (session.in_sweep or told[serial]) then
      told[serial] = true
      add(session, sweep, name_of(buffer))
    end
  end)
end

return loss
