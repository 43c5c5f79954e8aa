-- Numbers as people write and read them.
local units = {}

---Turns 65536.0 into 65536, so that it prints and compares as the count that it is.
---@param number number
---@return number
function units.whole(number)
  return math.tointeger(number) or number
end

---Floats would round 3^39.
---@param base number
---@param power number
---@return number
local function exact_power(base, power)
  local rounded = base ^ power
  if math.type(base + power) ~= "integer" or power < 0 or power > 63 or math.abs(rounded) >= 2 ^ 63 then
    return rounded
  end
  local exact = 1
  for _ = 1, power do
    exact = exact * base
  end
  return exact
end

---Reads "1e6", "0x10" or "2^20".
---@param text string
---@return number?
function units.parse_number(text)
  local base, exponent = text:match("^(.+)%^(.+)$")
  local number = tonumber(base or text)
  if number and exponent then
    local power = tonumber(exponent)
    number = power and exact_power(number, power)
  end
  return number and math.abs(number) < math.huge and units.whole(number) or nil
end

local prefixes = { k = 1, m = 2, g = 3, t = 4 }

---Reads "4096", "1.5GiB", "64M" (binary, as in Slurm and dd) or "2GB" (decimal).
---@param text string
---@return integer?
function units.parse_bytes(text)
  local number = units.parse_number(text)
  if not number then
    local digits, prefix, rest = text:lower():match("^(.-)%s*([kmgt]?)(i?b?)$")
    number = (prefix ~= "" or rest == "b") and units.parse_number(digits) or nil
    if number and prefix ~= "" then
      number = math.floor(number * (rest == "b" and 1000 or 1024) ^ prefixes[prefix] + 0.5)
    end
  end
  return number and number >= 0 and math.tointeger(number) or nil
end

---@type table<string, { step: number, first: number, names: string[] }>
local scales = {
  s = { step = 1000, first = 1e-9, names = { "ns", "us", "ms", "s" } },
  B = { step = 1024, first = 1, names = { "B", "KiB", "MiB", "GiB", "TiB" } },
  ["B/s"] = { step = 1000, first = 1, names = { "B/s", "kB/s", "MB/s", "GB/s" } },
  ["FLOP/s"] = { step = 1000, first = 1, names = { "FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s" } },
  Hz = { step = 1000, first = 1, names = { "Hz", "kHz", "MHz" } },
}

---Four significant digits, with no exponent up to 10^15.
---@param number number
---@return string
local function significant(number)
  local size = math.abs(number)
  if size == 0 or size < 0.001 or size >= 1e15 then
    return ("%.4g"):format(number)
  end
  return ("%." .. math.max(0, 3 - math.floor(math.log(size, 10))) .. "f"):format(number)
end

---@param number number
---@param unit string? those with a scale get a prefix, "%" shows a fraction, and others follow the number.
---@return string
function units.format(number, unit)
  local scale = scales[unit]
  if number ~= number or math.abs(number) == math.huge then
    return number ~= number and "nan" or number > 0 and "inf" or "-inf"
  elseif unit == "%" then
    return significant(100 * number) .. "%"
  elseif scale and number ~= 0 then
    local place, size = 1, scale.first
    while place < #scale.names and math.abs(number) >= size * scale.step do
      place, size = place + 1, size * scale.step
    end
    number, unit = size == 1 and number or number / size, scale.names[place]
  end
  local text = math.type(number) == "integer" and tostring(number) or significant(number)
  return unit and text .. " " .. unit or text
end

return units
