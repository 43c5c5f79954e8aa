-- Baselines: floats that a point stores where there was nothing, as `base = base or seconds` does. After a restart or a
-- resume, the first point to need one measures it anew, so it is then given the first process's value instead.
--
-- It is not restored ahead, since that would skip any set-up that goes with it. Integers and lists are left alone: they
-- count or size what this process has made.
local native = require "gpulua.native"

local baselines = {}

local MAX_ENTRIES, MAX_DEPTH = 256, 3

---@class gpulua.Baselines
---@field package first table<string, number> the first value at each place, in any process, by the place's hash
---@field package seen table<string, boolean> the places that have had a float in this process
local Baselines = {}
Baselines.__index = Baselines

---Calls `visit` for each finite float of a variable, with its place, and a function that replaces it.
---@param variable gpulua.ScriptVariable
---@param skipped table<any, boolean> tables to leave out
---@param visit fun(place: string, value: number, set: fun(value: number))
local function each_float(variable, skipped, visit)
  local left = MAX_ENTRIES
  local function walk(place, value, set, depth)
    if math.type(value) == "float" and math.abs(value) < math.huge then
      visit(place, value, set)
    elseif type(value) == "table" and rawlen(value) == 0 and depth < MAX_DEPTH and not skipped[value] then
      for key, inner in next, value do
        left = left - 1
        local is_named = type(key) == "string" or type(key) == "number"
        if left < 0 then
          break
        elseif is_named and (type(inner) == "table" or math.type(inner) == "float") then
          walk(place .. "\0" .. key, inner, function(new)
            rawset(value, key, new)
          end, depth + 1)
        end
      end
    end
  end
  walk(variable.name, variable.get(), variable.set, 0)
end

---@param reached gpulua.Variables as a sweep begins
---@param stored table<string, number>? what earlier processes have recorded
---@return gpulua.Baselines
function baselines.new(reached, stored)
  local self = setmetatable({ first = setmetatable({}, { __index = stored }), seen = {} }, Baselines)
  for _, variable in pairs(reached.named) do
    if variable then
      each_float(variable, reached.skipped, function(place)
        self.seen[place] = true
      end)
    end
  end
  return self
end

---Looks at the variables after a point.
---@param reached gpulua.Variables
---@param names table<string, boolean> of those that points change
---@return table<string, number> new baselines to record
---@return boolean restored whether the point has used other values than the first, which are now in their place
function Baselines:update(reached, names)
  local new, restored = {}, false
  local function visit(place, value, set)
    if not self.seen[place] then
      local key = native.hash(place)
      self.seen[place] = true
      if not self.first[key] then
        self.first[key], new[key] = value, value
      elseif self.first[key] ~= value then
        set(self.first[key] + 0.0)
        restored = true
      end
    end
  end
  for name in pairs(names) do
    if reached.named[name] then
      each_float(reached.named[name] --[[@as gpulua.ScriptVariable]], reached.skipped, visit)
    end
  end
  return new, restored
end

return baselines
