-- The axes of a sweep, the points that they span, and lists of values for them.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local units = require "gpulua.util.units"

local axes = { MAX_POINTS = 1000000 }

local MAX_AXES = 64

---Returns the number of steps from first to last, plus as much as rounding may have taken away.
---@param first number
---@param last number
---@param step number
---@param multiply boolean?
---@return number
local function steps_between(first, last, step, multiply)
  if multiply then
    return (math.log(last) - math.log(first)) / math.log(step) + math.min(0.5, 1e-12 / math.abs(math.log(step)))
  elseif math.type(first + last + step) == "integer" then
    local span = last + 0.0 - first
    return math.abs(span) < 2 ^ 63 and (last - first) // step or span / step
  end
  return (last + 0.0 - first) / step + math.min(0.5, 1e-15 * math.max(math.abs(first / step), math.abs(last / step)))
end

---Rounds a value to 15 digits of the largest term that it came from, which drops the error of floating point.
---@param value number
---@param size number that term's
---@return number
local function round_off(value, size)
  local decimals = 14 - math.floor(math.log(size, 10))
  local format = decimals > 0 and decimals < 99 and ("%%.%df"):format(decimals) or "%.15g"
  return units.whole(tonumber(format:format(value)) or value)
end

---Returns the values from first to last, both included. A step of 0.1 gives exactly 0.3, unlike three additions.
---@param first number
---@param last number
---@param step number
---@param multiply boolean?
---@return number[]? values
---@return string? problem
function axes.series(first, last, step, multiply)
  if multiply and (first <= 0 or last <= 0 or step <= 0 or step == 1) then
    return nil, "the bounds and the factor must be above 0, and the factor not 1"
  elseif step == 0 then
    return nil, "the step must not be 0"
  end
  local steps, values = steps_between(first, last, step, multiply), {}
  local exact = multiply and math.type(first + last + step) == "integer"
  if steps >= axes.MAX_POINTS then
    return nil, ("it has more values than the limit of %d"):format(axes.MAX_POINTS)
  elseif not multiply and math.type(first + last + step) == "integer" then
    local count = 0
    for value = first, last, step do
      count = count + 1
      values[count] = value
    end
    return values
  end
  for i = 0, math.floor(math.max(steps, -1)) do
    local value = multiply and units.power(step, i, first) or first + i * step
    if not units.is_finite(value) then
      return nil, "it spans more than a number can hold"
    elseif not (exact and value > last) then
      local size = math.max(math.abs(value), multiply and 0 or math.abs(first))
      values[i + 1] = math.tointeger(value) or round_off(value, size)
    end
  end
  return values
end

---@param first any
---@param last any
---@param step any
---@return number[]
function axes.range(first, last, step)
  step = step == nil and 1 or step
  for i, what in ipairs { "the first value", "the last value", "the step" } do
    local value = select(i, first, last, step)
    if not units.is_finite(value) then
      check.fail("%s must be a finite number, got %s", what, native.describe(value))
    end
  end
  local values, problem = axes.series(units.whole(first), units.whole(last), units.whole(step))
  return values or check.fail("wrong range: %s", problem) --[[@as table]]
end

---@param first any
---@param last any
---@param step any
---@return number[]
function axes.pow2(first, last, step)
  local values = axes.range(first, last, step)
  for i, power in ipairs(values) do
    if math.type(power) ~= "integer" or math.abs(power) > 62 then
      check.fail("gpu.pow2 takes exponents, which are integers from -62 to 62, got %s", power)
    end
    values[i] = power >= 0 and 1 << power or 2.0 ^ power
  end
  return values
end

---@class gpulua.Space
---@field names string[] slowest first, and by alphabet within an entry
---@field values table<string, any[]>
---@field strides table<string, integer> how many points in a row have the same value of an axis
---@field entries string[][] the names that move together
---@field count number a float if it is above MAX_POINTS, and then `strides` and `point` are of no use
---@field point fun(index: integer): gpulua.Point gives a new table, equal to what a results file would give back
---@field fail fun(format: string, ...: any) reports a mistake in the axes: as wrong usage if --axis gave any of them

---@param entry table<string, any[]>
---@param position integer
---@return string[]
local function names_in(entry, position)
  for name, values in pairs(entry) do
    if type(name) ~= "string" or not utf8.len(name) or name:find("%c") then
      check.fail("axes[%d] must name its values, as in { n = { 1, 2 } }", position)
    elseif #check.list(values, nil, ("the axis '%s'"):format(name)) == 0 then
      check.fail("the axis '%s' has no values", name)
    end
  end
  if not next(entry) then
    check.fail("axes[%d] is empty", position)
  end
  return check.sorted_keys(entry)
end

---Returns a space from its data alone.
---@param data table with the fields of a gpulua.Space that are no functions
---@param fail function?
---@return gpulua.Space
function axes.restore(data, fail)
  local self = { names = data.names, values = data.values, strides = data.strides, count = data.count }
  self.entries, self.fail = data.entries, fail or check.fail
  function self.point(index)
    local point = {}
    for name, values in pairs(self.values) do
      local value = values[(index - 1) // self.strides[name] % #values + 1]
      point[name] = type(value) == "table" and records.plain(value, name) or value
    end
    return point
  end
  return self
end

---Returns some axes, and those that move with them.
---@param space gpulua.Space
---@param names string[]
---@return string[]
function axes.moving_with(space, names)
  local is_named, found = {}, {}
  for _, name in ipairs(names) do
    is_named[name] = true
  end
  for _, entry in ipairs(space.entries) do
    local has_one = false
    for _, name in ipairs(entry) do
      has_one = has_one or is_named[name]
    end
    table.move(entry, 1, has_one and #entry or 0, #found + 1, found)
  end
  return found
end

---Whether two spaces have the same axes, and on each of them a value in common.
---@param one gpulua.Space
---@param other gpulua.Space
---@return boolean
function axes.overlap(one, other)
  for name, values in pairs(one.values) do
    local has, is_shared = {}, false
    for _, value in ipairs(values) do
      has[native.json { value }] = true
    end
    for _, value in ipairs(other.values[name] or {}) do
      is_shared = is_shared or has[native.json { value }]
    end
    if not is_shared then
      return false
    end
  end
  return #one.names == #other.names
end

---@param declared any
---@param replace fun(name: string, values: any[]): any[]? gives what the command line has for an axis
---@return gpulua.Space
function axes.space(declared, replace)
  if type(declared) == "table" and not check.is_list(declared) then
    check.fail("axes must be a list, slowest first, as in { { n = { 1, 2 } }, { block = { 128, 256 } } }")
  end
  local self = { names = {}, values = {}, strides = {}, fail = check.fail }
  local entries, product = {}, 1.0
  for position, entry in ipairs(check.list(declared, "table", "axes")) do
    local names, fail = names_in(entry, position), check.fail
    for _, name in ipairs(names) do
      if self.values[name] then
        check.fail("the axis '%s' is given twice", name)
      elseif #self.names == MAX_AXES then
        check.fail("the sweep has more axes than the limit of %d", MAX_AXES)
      end
      local given = replace(name, entry[name])
      self.values[name], self.names[#self.names + 1] = given or entry[name], name
      fail, self.fail = given and check.refuse or fail, given and check.refuse or self.fail
    end
    local length = #self.values[names[1]]
    for _, name in ipairs(names) do
      if #self.values[name] ~= length then
        local format = "the axes '%s' and '%s' move together, but have %d and %d values"
        fail(format, names[1], name, length, #self.values[name])
      end
    end
    entries[position], product = names, product * length
  end
  local count = 1
  for position = #entries, 1, -1 do
    for _, name in ipairs(entries[position]) do
      self.values[name], self.strides[name] = records.plain(self.values[name], name, true), count
    end
    count = count * #self.values[entries[position][1]]
  end
  self.entries, self.count = entries, product > axes.MAX_POINTS and product or count
  return axes.restore(self, self.fail)
end

return axes
