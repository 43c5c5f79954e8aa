-- The variables that a function can reach, and which of them change. Only numbers, strings and booleans count, in
-- tables at any depth: a handle that is missing gives an error, and no wrong figure.
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local variables = {}

local STANDARD = { "_G", "coroutine", "debug", "io", "math", "os", "package", "string", "table", "utf8", "argparse" }
-- Tables are hashed after every point until that has taken FREE_SECONDS. From then on, pauses bound its share.
local FREE_SECONDS, PAUSE_PER_SECOND_SPENT = 0.1, 10

---@class gpulua.ScriptVariable
---@field name string
---@field get fun(): any
---@field value any as it was last seen
---@field digest integer of that value

---@class gpulua.Variables
---@field list gpulua.ScriptVariable[]
---@field skipped table<any, boolean> Lua's and gpulua's own modules
---@field package visited table<any, boolean> the functions and upvalues that have been met
---@field globals table<any, boolean>? the names of the globals, if a function can reach those
---@field package due number when tables may next be hashed
---@field package spent number the seconds that hashing them has taken
local Variables = {}
Variables.__index = Variables

---Adds a variable, and those of the functions in its value.
---@param name string
---@param get fun(): any
function Variables:add(name, get)
  local value, found = get(), {}
  table.insert(self.list, { name = name, get = get, value = value, digest = native.digest(value, self.skipped, found) })
  for each in pairs(found) do
    if type(each) == "function" then
      self:add_upvalues(each)
    end
  end
end

---Adds the entries of the globals or of package.loaded that `known` lacks, except the standard ones.
---@param holder table
---@param known table<any, boolean>
function Variables:add_entries(holder, known)
  for key, value in next, holder do
    if not known[key] then
      known[key] = true
      if not self.skipped[value] and not (type(value) == "function" and debug.getinfo(value, "S").what == "C") then
        self:add(tostring(key), function()
          return rawget(holder, key)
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
    if rawequal(value, package.loaded._G) and not self.globals then
      self.globals = {}
      self:add_entries(value, self.globals)
      self:add_entries(package.loaded, {})
    elseif not self.visited[id] then
      self.visited[id] = true
      self:add(name --[[@as string]], function()
        return (select(2, debug.getupvalue(action, i)))
      end)
    end
  end
end

---Returns the upvalues and globals that the functions can reach, through other functions too.
---@param ... function?
---@return gpulua.Variables
function variables.reached_by(...)
  local self = setmetatable({ list = {}, skipped = {}, visited = {}, due = 0, spent = 0 }, Variables)
  for _, name in ipairs(STANDARD) do
    self.skipped[package.loaded[name] or self] = true
  end
  for name, module in pairs(package.loaded) do
    self.skipped[module] = self.skipped[module] or tostring(name):find("^gpulua") and true
  end
  for _, action in pairs { ... } do
    self:add_upvalues(action)
  end
  return self
end

---Returns the variables that the script's running functions have now, their locals included.
---@return gpulua.Variables
function variables.in_scope()
  local self = variables.reached_by()
  for level = 2, math.maxinteger do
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
  return self
end

---Returns the names of the variables that have changed since they were listed. Each is returned once.
---@param thorough boolean? hashes tables even if that is not due
---@return string[]
function Variables:changed(thorough)
  local names, started, list = {}, gpu.now(), self.list
  local listed, tables_due = #list, thorough or started >= self.due
  if self.globals then
    self:add_entries(package.loaded._G, self.globals)
  end
  for i = #list, 1, -1 do
    local variable = list[i]
    local value, before = variable.get(), i <= listed and variable.digest or 0
    if i > listed or not rawequal(value, variable.value) or tables_due and type(value) == "table" then
      variable.value = value
      if native.digest(value, self.skipped) ~= before then
        names[#names + 1] = table.remove(list, i).name
      end
    end
  end
  if tables_due then
    local spent = gpu.now() - started
    self.spent = self.spent + spent
    self.due = self.spent < FREE_SECONDS and 0 or started + PAUSE_PER_SECOND_SPENT * spent
  end
  return names
end

---Returns the tables that a variable holds, at any depth, as keys.
---@param variable gpulua.ScriptVariable
---@return table<any, boolean>
function Variables:tables_of(variable)
  local found = {}
  native.digest(variable.value, self.skipped, found)
  for each in pairs(found) do
    found[each] = type(each) == "table" or nil
  end
  return found
end

---Returns a hash of the variables' names and values, which is the same in every process that has those values.
---@return string
function Variables:hash()
  local parts = {}
  for _, variable in ipairs(self.list) do
    parts[#parts + 1] = variable.digest ~= 0 and variable.name .. "=" .. variable.digest or nil
  end
  table.sort(parts)
  return native.hash(table.concat(parts, " "))
end

return variables
