-- A sweep's axes as a search sees them: each entry is one dimension, with its values in order where they have one.
local native = require "gpulua.native"
local records = require "gpulua.results.records"

local dimensions = {}

---@class gpulua.Dimension
---@field names string[] of the axes that move together
---@field size integer
---@field values table<string, any[]> by axis, and then by position plus 1
---@field powers string? if it is ordered: a byte for each position, which is 1 for a power of two
---@field positions table<string, integer>? by `identity`; a lone axis of numbers needs none

---A position on each dimension, from 0.
---@alias gpulua.Positions integer[]

---Returns what tells a dimension's values apart in a point.
---@param names string[]
---@param point gpulua.Point
---@return string
local function identity(names, point)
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

---@param numbers number[]
---@return string
local function powers_among(numbers)
  local parts, last = {}, 0
  for i, number in ipairs(numbers) do
    if math.type(number) == "integer" and number > 0 and number & (number - 1) == 0 then
      parts[#parts + 1], last = ("\0"):rep(i - last - 1) .. "\1", i
    end
  end
  return table.concat(parts) .. ("\0"):rep(#numbers - last)
end

---Returns the dimension of a lone axis of numbers, which may have a million values.
---@param name string
---@param numbers number[]
---@return gpulua.Dimension
---@return gpulua.Point? repeated
local function of_numbers(name, numbers)
  local sorted, repeated = table.move(numbers, 1, #numbers, 1, {}), nil
  table.sort(sorted)
  for i = 2, #sorted do
    repeated = repeated or sorted[i] == sorted[i - 1] and { [name] = sorted[i] } or nil
  end
  return { names = { name }, size = #sorted, values = { [name] = sorted }, powers = powers_among(sorted) }, repeated
end

---@param names string[]
---@param values table<string, any[]>
---@return gpulua.Dimension
---@return gpulua.Point? repeated a value that comes twice
local function of_entry(names, values)
  local size, numbers, order, repeated = #values[names[1]], numbers_among(names, values), {}, nil
  if numbers and not names[2] then
    return of_numbers(names[1], numbers)
  end
  local self = { names = names, size = size, values = {}, positions = {} }
  for i = 1, size do
    order[i] = i
  end
  if numbers then
    table.sort(order, function(a, b)
      return numbers[a] < numbers[b] or numbers[a] == numbers[b] and a < b
    end)
  end
  for i, place in ipairs(order) do
    local point = {}
    for _, name in ipairs(names) do
      self.values[name] = self.values[name] or {}
      point[name], self.values[name][i] = values[name][place], values[name][place]
    end
    local key = identity(names, point)
    repeated, self.positions[key] = repeated or self.positions[key] and point, i - 1
  end
  numbers = numbers_among(names, self.values)
  self.powers = numbers and powers_among(numbers)
  return self, repeated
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
    local dimension, repeated = of_entry(names, space.values)
    if repeated then
      space.fail("the axes of '%s' give %s twice", info.name, native.json(repeated))
    end
    table.insert(is_over[names[1]] and problems or choices, dimension)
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
---@param dimension gpulua.Dimension
---@return integer?
local function position_of(point, dimension)
  if dimension.positions then
    return dimension.positions[identity(dimension.names, point)]
  end
  local sorted, value, low, high = dimension.values[dimension.names[1]], point[dimension.names[1]], 1, dimension.size
  while type(value) == "number" and low < high do
    local middle = (low + high) // 2
    low, high = sorted[middle] < value and middle + 1 or low, sorted[middle] < value and high or middle
  end
  return sorted[low] == value and low - 1 or nil
end

---@param point gpulua.Point
---@param list gpulua.Dimension[]
---@return gpulua.Positions? nil unless each dimension has the point's values
function dimensions.locate(point, list)
  local positions = {}
  for i, dimension in ipairs(list) do
    positions[i] = position_of(point, dimension)
    if not positions[i] then
      return nil
    end
  end
  return positions
end

return dimensions
