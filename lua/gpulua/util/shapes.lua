-- Checks of values that were read from JSON.
local shapes = {}

---@alias gpulua.Shape fun(value: any): any returns a true value if the value has the shape

---@param low integer
---@param high integer
---@return gpulua.Shape
function shapes.integer(low, high)
  return function(value)
    return math.type(value) == "integer" and value >= low and value <= high
  end
end

---@param pattern string
---@return gpulua.Shape
function shapes.text(pattern)
  return function(value)
    return type(value) == "string" and value:find(pattern)
  end
end

---@param words string
---@return gpulua.Shape
function shapes.one_of(words)
  return function(value)
    return type(value) == "string" and value:find("^%w+$") and (" " .. words .. " "):find(" " .. value .. " ", 1, true)
  end
end

---@param entry gpulua.Shape
---@param length integer?
---@return gpulua.Shape
function shapes.list(entry, length)
  return function(value)
    local count = 0
    for key, each in pairs(type(value) == "table" and value or {}) do
      if math.type(key) ~= "integer" or not entry(each) then
        return false
      end
      count = count + 1
    end
    return type(value) == "table" and count == #value and count == (length or count)
  end
end

---@param fields table<string, gpulua.Shape>
---@param value any
---@return string? key of a field that lacks its shape
function shapes.misfit(fields, value)
  for key, shape in pairs(fields) do
    if type(value) ~= "table" or not shape(value[key]) then
      return key
    end
  end
end

---@param fields table<string, gpulua.Shape>
---@return gpulua.Shape
function shapes.object(fields)
  return function(value)
    return not shapes.misfit(fields, value)
  end
end

---@type gpulua.Shape
function shapes.boolean(value)
  return type(value) == "boolean"
end

---@param bytes integer the most that it may stand for
---@return gpulua.Shape
function shapes.hex(bytes)
  return function(value)
    return type(value) == "string" and #value <= 2 * bytes and #value % 2 == 0 and value:find("^%x+$")
  end
end

return shapes
