-- A sweep's axes as a search sees them: each entry is one dimension, with its values in order where they have one.
local native = require "gpulua.native"
local records = require "gpulua.results.records"

local dimensions = {}

---@class gpulua.Dimension
---@field names string[] of the axes that move together
---@field size integer
---@field values table<string, any[]> by axis, and then by position plus 1
---@field powers string? if it is ordered: a byte for each position, which is 1 for a power of two
---@field listed integer[] the position of each value, in the script's order
---@field positions table<any, integer> by `identity`

---A position on each dimension, from 0.
---@alias gpulua.Positions integer[]

---Returns what tells a dimension's values apart in a point.
---@param names string[]
---@param point gpulua.Point
---@return any
local function identity(names, point)
  if not names[2] and type(point[names[1]]) == "number" then
    return point[names[1]]
  end
  local values = {}
  for _, name in ipairs(names) do
    values[name] = point[name]
  end
  return native.json(values)
end

---Returns the values of the first axis that has only numbers.
---@param names string[]
---@param values table<string, any[]>
---@return number[]?
local function numbers_among(names, values)
  for _, name in ipairs(names) do
    local is_numeric = true
    for _, value in ipairs(values[name]) do
      is_numeric = is_numeric and type(value) == "number"
    end
    if is_numeric then
      return values[name]
    end
  end
end

---@param names string[]
---@param space gpulua.Space
---@param sweep string
---@return gpulua.Dimension
local function of_entry(names, space, sweep)
  local size, numbers, order, powers = #space.values[names[1]], numbers_among(names, space.values), {}, {}
  local self = { names = names, size = size, values = {}, listed = {}, positions = {} }
  for i = 1, size do
    order[i] = i
  end
  if numbers then
    table.sort(order, function(a, b)
      return numbers[a] < numbers[b] or numbers[a] == numbers[b] and a < b
    end)
  end
  for _, name in ipairs(names) do
    self.values[name] = {}
  end
  for i, place in ipairs(order) do
    local point, number = {}, numbers and math.tointeger(numbers[place]) or 0
    for _, name in ipairs(names) do
      point[name], self.values[name][i] = space.values[name][place], space.values[name][place]
    end
    if self.positions[identity(names, point)] then
      space.fail("the axes of '%s' give %s twice", sweep, native.json(point))
    end
    self.positions[identity(names, point)], self.listed[place] = i - 1, i - 1
    powers[i] = number > 0 and number & (number - 1) == 0 and "\1" or "\0"
  end
  self.powers = numbers and table.concat(powers)
  return self
end

---Returns the dimensions that are choices, and those that are problems.
---@param space gpulua.Space
---@param info gpulua.SweepInfo
---@return gpulua.Dimension[] choices
---@return gpulua.Dimension[] problems each with an axis of `over`
function dimensions.of(space, info)
  local choices, problems, is_over = {}, {}, {}
  for _, name in ipairs(info.over or {}) do
    is_over[name] = true
  end
  for _, names in ipairs(space.entries) do
    local list = choices
    for _, name in ipairs(names) do
      list = is_over[name] and problems or list
    end
    table.insert(list, of_entry(names, space, info.name))
  end
  return choices, problems
end

---Sets a point's values on some dimensions, and returns it.
---@param point gpulua.Point
---@param list gpulua.Dimension[]
---@param positions gpulua.Positions
---@return gpulua.Point
function dimensions.fill(point, list, positions)
  for i = 1, #list do
    for name, values in next, list[i].values do
      local value = values[positions[i] + 1]
      point[name] = type(value) == "table" and records.plain(value, name) or value
    end
  end
  return point
end

---@param point gpulua.Point
---@param list gpulua.Dimension[]
---@return gpulua.Positions? nil unless each dimension has the point's values
function dimensions.locate(point, list)
  local positions = {}
  for i, dimension in ipairs(list) do
    positions[i] = dimension.positions[identity(dimension.names, point)]
    if not positions[i] then
      return nil
    end
  end
  return positions
end

return dimensions
