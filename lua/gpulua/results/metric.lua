-- A sweep's main figure: its value and interval in a row, and the row in which it is best.
local measurement = require "gpulua.results.measurement"
local units = require "gpulua.util.units"

local metric = {}

---Returns the table that holds a dotted name's value, and the key in it. A key may have dots itself, as counters do.
---@param values table
---@param name string
---@return table? holder
---@return string key
function metric.locate(values, name)
  if values[name] ~= nil then
    return values, name
  end
  for dot in name:gmatch("()%.") do
    local inner = values[name:sub(1, dot - 1)]
    if type(inner) == "table" then
      return metric.locate(inner, name:sub(dot + 1))
    end
  end
  return nil, name
end

---@param value any
---@return number?
local function finite(value)
  return units.is_finite(value) and value or nil
end

---@param row gpulua.Row
---@param name string
---@return number? value nil unless the row is ok and has a finite one
function metric.value(row, name)
  local holder, key = metric.locate(row.values, name)
  return row.status == "ok" and holder and finite(holder[key]) or nil
end

---Returns a figure's interval. A median of too few samples for one gets their range, and other figures count as exact.
---@param row gpulua.Row which has a value of that name
---@param name string
---@return number low
---@return number high
function metric.interval(row, name)
  local holder, key = metric.locate(row.values, name) --[[@as table]]
  local value, low, high = holder[key], finite(holder[key .. "_low"]), finite(holder[key .. "_high"])
  local shortest, longest = finite(holder.ci_low) or finite(holder.min), finite(holder.ci_high) or finite(holder.max)
  if key == "median" then
    low, high = shortest, longest
  elseif measurement.rates[key] and finite(holder.median) and shortest and longest and shortest > 0 then
    low, high = value * (holder.median / longest), value * (holder.median / shortest)
  elseif measurement.energy_rates[key] and finite(holder.energy) and (finite(holder.energy_low) or 0) > 0 then
    local amount = value * holder.energy
    low, high = finite(holder.energy_high) and amount / holder.energy_high, amount / holder.energy_low
  elseif not low and holder.median == nil then
    low, high = finite(holder.ci_low), finite(holder.ci_high)
  end
  return math.min(low or value, value), math.max(high or value, value)
end

---Returns the first row that has a figure of that name.
---@param rows gpulua.Row[]
---@param name string
---@return gpulua.Row?
function metric.first(rows, name)
  for _, row in ipairs(rows) do
    if metric.value(row, name) then
      return row
    end
  end
end

---@param info gpulua.SweepInfo
---@param name string the value's
---@return string?
function metric.unit(info, name)
  return info.units[name] or name == info.metric and measurement.units[name] or nil
end

---Returns the row with the best figure of that name; of several equal ones, the first.
---@param rows gpulua.Row[]
---@param name string
---@param better gpulua.Direction
---@return gpulua.Row?
function metric.best(rows, name, better)
  local best, record
  for _, row in ipairs(rows) do
    local value = metric.value(row, name)
    if value and (not best or better == "lower" and value < record or better == "higher" and value > record) then
      best, record = row, value
    end
  end
  return best
end

return metric
