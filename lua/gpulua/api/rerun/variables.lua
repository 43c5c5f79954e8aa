-- The variables that a function can reach, and which of them change. Only numbers, strings and booleans count, in
-- tables at any depth: a handle that is missing gives an error, and no wrong figure.
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local variables = {}

local STANDARD = { "_G", "coroutine", "debug", "io", "math", "os", "package", "string", "table", "utf8", "argparse" }
-- The first entries of the first variables are always hashed. The rest is hashed as long as that has taken no more than
-- FREE_SECONDS and SHARE of the process's time, so a script with much data and quick points does not slow down.
local QUICK_ENTRIES, QUICK_VARIABLES, FREE_SECONDS, SHARE = 256, 128, 0.2, 0.1
local began, spent = gpu.now(), 0

---@class gpulua.ScriptVariable
---@field name string with "_G." before that of a global
---@field get fun(): any
---@field set fun(value: any)? for an upvalue or a global
---@field value any as it was last seen
---@field quick integer the digest of its first entries
---@field is_large boolean whether it has more than those
---@field whole integer? the digest of a large one, if there was time for that
---@field is_metatable boolean? whether it stands for a metatable in the variable of that name

---@class gpulua.Variables
---@field list gpulua.ScriptVariable[]
---@field named table<string, gpulua.ScriptVariable|false> those that can be set; false for a name that several have
---@field skipped table<any, boolean> Lua's and gpulua's own modules
---@field newest integer the highest serial number of a handle in them
---@field package visited table<any, boolean> the functions, upvalues and metatables that have been met
---@field package globals table<any, boolean>? the names of the globals, if a function can reach those
---@field package has_time boolean whether large variables are being hashed
local Variables = {}
Variables.__index = Variables

---Runs `action`, which may hash large variables if `has_time` says so, and counts the time of that.
---@param action fun()
function Variables:timed(action)
  local started = gpu.now()
  self.has_time = spent < FREE_SECONDS + SHARE * (started - began)
  action()
  spent = spent + (self.has_time and gpu.now() - started or 0)
end

---Adds a variable, and those of the functions and metatables in its value.
---@param name string
---@param get fun(): any
---@param set fun(value: any)?
---@param is_metatable boolean?
function Variables:add(name, get, set, is_metatable)
  local variable, found = { name = name, get = get, set = set, value = get(), is_metatable = is_metatable }, {}
  if set then
    self.named[name] = self.named[name] == nil and variable
  end
  variable.quick, variable.is_large = native.digest(variable.value, self.skipped, found, QUICK_ENTRIES)
  variable.whole = variable.is_large and self.has_time and native.digest(variable.value, self.skipped, found) or nil
  table.insert(self.list, variable)
  for each in pairs(found) do
    local metatable = type(each) == "table" and debug.getmetatable(each)
    if type(each) == "function" then
      self:add_upvalues(each)
    elseif type(each) == "userdata" then
      self.newest = math.max(self.newest, native.serial_of(each) or 0)
    elseif metatable and not self.visited[metatable] then
      self.visited[metatable] = true
      self:add(name, function()
        return metatable
      end, nil, true)
    end
  end
end

---Adds the entries of the globals or of package.loaded that `known` lacks, except the standard ones.
---@param holder table
---@param known table<any, boolean>
---@param prefix string
function Variables:add_entries(holder, known, prefix)
  for key, value in next, holder do
    if not known[key] then
      known[key] = true
      if not self.skipped[value] and not (type(value) == "function" and debug.getinfo(value, "S").what == "C") then
        self:add(prefix .. tostring(key), function()
          return rawget(holder, key)
        end, function(new)
          rawset(holder, key, new)
        end)
      end
    end
  end
end

---@param action function
function Variables:add_upvalues(action)
  local about = not self.visited[action] and debug.getinfo(action, "Su")
  self.visited[action] = true
  if not about or about.what == "C" or sources.is_own(about) then
    return
  end
  for i = 1, about.nups do
    local id, name, value = debug.upvalueid(action, i), debug.getupvalue(action, i)
    if rawequal(value, package.loaded._G) then
      self.globals = self.globals or {}
    elseif not self.visited[id] then
      self.visited[id] = true
      self:add(name --[[@as string]], function()
        return (select(2, debug.getupvalue(action, i)))
      end, function(new)
        debug.setupvalue(action, i, new)
      end)
    end
  end
end

---@param add_roots fun(self: gpulua.Variables)
---@return gpulua.Variables
local function collect(add_roots)
  local fields = { list = {}, named = {}, skipped = {}, visited = {}, newest = 0, has_time = false }
  local self = setmetatable(fields, Variables)
  for _, name in ipairs(STANDARD) do
    self.skipped[package.loaded[name] or self] = true
  end
  for name, module in pairs(package.loaded) do
    self.skipped[module] = self.skipped[module] or tostring(name):find("^gpulua") and true
  end
  self:timed(function()
    add_roots(self)
    if self.globals then
      self:add_entries(package.loaded._G, self.globals, "_G.")
      self:add_entries(package.loaded, {}, "")
    end
  end)
  return self
end

---Returns the upvalues, globals and modules that the functions can reach, through other functions too.
---@param ... function?
---@return gpulua.Variables
function variables.reached_by(...)
  local actions = { ... }
  return collect(function(self)
    for _, action in pairs(actions) do
      self:add_upvalues(action)
    end
  end)
end

---Returns the variables that the script's running functions have now, their locals included.
---@return gpulua.Variables
function variables.in_scope()
  return collect(function(self)
    for level = 1, math.maxinteger do
      local frame = debug.getinfo(level, "Sf")
      if not frame then
        break
      end
      for i = 1, not sources.is_own(frame) and math.maxinteger or 0 do
        local name, value = debug.getlocal(level, i)
        if not name then
          break
        elseif not name:find("^%(") then
          self:add(name, function()
            return value
          end)
        end
      end
      self:add_upvalues(frame.func)
    end
  end)
end

---@param variable gpulua.ScriptVariable
---@return boolean
function Variables:differs(variable)
  local value = variable.get()
  if rawequal(value, variable.value) and type(value) ~= "table" then
    return false
  end
  variable.value = value
  return native.digest(value, self.skipped, nil, QUICK_ENTRIES) ~= variable.quick
    or self.has_time and variable.whole ~= nil and native.digest(value, self.skipped) ~= variable.whole
end

---Returns the names of the variables that have changed since they were listed. Each is returned once.
---@param thorough boolean? hashes all, whatever time that takes
---@return string[]
function Variables:changed(thorough)
  local names, list, listed = {}, self.list, #self.list
  self:timed(function()
    self.has_time = self.has_time or thorough == true
    if self.globals then
      self:add_entries(package.loaded._G, self.globals, "_G.")
    end
    for i = #list, listed + 1, -1 do -- new globals
      names[#names + 1] = list[i].quick ~= 0 and table.remove(list, i).name or nil
    end
    for i = self.has_time and listed or math.min(listed, QUICK_VARIABLES), 1, -1 do
      names[#names + 1] = self:differs(list[i]) and table.remove(list, i).name or nil
    end
  end)
  return names
end

---Returns the tables that a variable holds, at any depth, as keys.
---@param variable gpulua.ScriptVariable
---@return table<any, boolean>
function Variables:tables_of(variable)
  local found = {}
  native.digest(not variable.is_metatable and variable.value, self.skipped, found)
  for each in pairs(found) do
    found[each] = type(each) == "table" or nil
  end
  return found
end

---Returns a hash of the variables' names and values, which is the same in every process that has those values.
---@return string hash
---@return boolean is_complete false if it leaves out a part of a large variable
function Variables:hash()
  local parts, is_complete = {}, true
  for _, variable in ipairs(self.list) do
    local digest = variable.whole or variable.quick
    parts[#parts + 1] = digest ~= 0 and not variable.is_metatable and variable.name .. "=" .. digest or nil
    is_complete = is_complete and (variable.whole ~= nil or not variable.is_large)
  end
  table.sort(parts)
  return native.hash(table.concat(parts, " ")), is_complete
end

return variables
