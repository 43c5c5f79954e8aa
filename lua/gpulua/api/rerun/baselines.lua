-- Baselines: floats that a point stores where there was nothing, as `base = base or seconds` does. After a restart or a
-- resume, the first point to need one measures it anew, so it is then given the first process's value instead.
--
-- It is not restored ahead, since that would skip any set-up that goes with it. Integers and the entries that are added
-- to a list are left alone: they count or size what this process has made.
local native = require "gpulua.native"

local baselines = {}

local MAX_TABLE_ENTRIES, MAX_VARIABLE_ENTRIES, MAX_DEPTH = 256, 16384, 3

---@class gpulua.Baselines
---@field package first table<string, number> the first value at each place, in any process, by the place's hash
---@field package seen table<string, boolean> the places that have had a float in this process
---@field package keyed table<string, boolean> for each place in a list, whether its index came from a point's value
---@field package digests table<string, integer> of the small tables, by place, as they were last walked
local Baselines = {}
Baselines.__index = Baselines

---Whether a place in a list was filled by a point that has its index as a value, as `base[p.n]` is for n = 1, 2, 3.
---@param place string
---@param index number
---@param point table<string, any>
---@return boolean
function Baselines:is_keyed(place, index, point)
  if self.keyed[place] == nil then
    self.keyed[place] = false
    for _, value in pairs(point) do
      self.keyed[place] = self.keyed[place] or value == index
    end
  end
  return self.keyed[place]
end

---Whether a table may have changed since it was last walked. Its digest is much quicker than a walk.
---@param place string
---@param value table
---@param skipped table<any, boolean>
---@return boolean
function Baselines:needs_walk(place, value, skipped)
  local before, digest, is_large = self.digests[place], native.digest(value, skipped, nil, MAX_TABLE_ENTRIES)
  self.digests[place] = not is_large and digest or nil
  return not skipped[value] and (is_large or digest ~= before)
end

---Calls `visit` for each finite float of a variable, with its place, and a function that replaces it.
---@param variable gpulua.ScriptVariable
---@param skipped table<any, boolean> tables to leave out
---@param point table<string, any> the one that has just run
---@param visit fun(place: string, value: number, set: fun(value: number))
function Baselines:each_float(variable, skipped, point, visit)
  local left = MAX_VARIABLE_ENTRIES
  local function walk(place, value, set, depth)
    if math.type(value) == "float" and math.abs(value) < math.huge then
      visit(place, value, set)
    elseif type(value) == "table" and depth < MAX_DEPTH and self:needs_walk(place, value, skipped) then
      local count, is_list = 0, rawlen(value) > 0
      for key, inner in next, value do
        left, count = left - 1, count + 1
        if left < 0 or count > MAX_TABLE_ENTRIES then
          break
        end
        local is_named = type(key) == "string" or type(key) == "number"
        local at = is_named and (type(inner) == "table" or math.type(inner) == "float") and place .. "\0" .. key
        if at and (not is_list or type(key) == "string" or self:is_keyed(at, key, point)) then
          walk(at, inner, function(new)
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
  local first = setmetatable({}, { __index = stored })
  local self = setmetatable({ first = first, seen = {}, keyed = {}, digests = {} }, Baselines)
  for _, variable in pairs(reached.named) do
    if variable then
      self:each_float(variable, reached.skipped, {}, function(place)
        self.seen[place] = true
      end)
    end
  end
  return self
end

---Looks at the variables after a point.
---@param reached gpulua.Variables
---@param names table<string, boolean> of those that points change
---@param point table<string, any>
---@return table<string, number> new baselines to record
---@return boolean restored whether the point has used other values than the first, which are now in their place
function Baselines:update(reached, names, point)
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
      self:each_float(reached.named[name] --[[@as gpulua.ScriptVariable]], reached.skipped, point, visit)
    end
  end
  return new, restored
end

return baselines
