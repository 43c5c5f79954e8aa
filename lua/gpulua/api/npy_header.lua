-- Reads the Python literals that a .npy header is made of. Tuples become lists.
local npy_header = {}

local MAX_DEPTH = 40
local CLOSERS = { ["{"] = "}", ["["] = "]", ["("] = ")" }
local CONSTANTS = { True = true, False = false }
local DIGITS, CONTROLS = { x = 2, u = 4, U = 8 }, { n = "\n", r = "\r", t = "\t" }

---@param text string
---@param at integer just after the opening quote
---@param quote string
---@return string? value
---@return integer? after
local function read_string(text, at, quote)
  local parts = {}
  while true do
    local plain, stop, after = text:match("^([^\\" .. quote .. "]*)(.?)()", at)
    parts[#parts + 1] = plain
    if stop ~= "\\" then
      return table.concat(parts), stop == quote and after or nil
    end
    local kind = text:sub(after, after)
    local point = DIGITS[kind] and tonumber(text:match("^" .. ("%x"):rep(DIGITS[kind]), after + 1) or "", 16)
    if DIGITS[kind] and not (point and point <= 0x10FFFF) then
      return nil
    end
    parts[#parts + 1], at = point and utf8.char(point) or CONTROLS[kind] or kind, after + 1 + (DIGITS[kind] or 0)
    at = math.min(at, #text + 1)
  end
end

---@param text string
---@param at integer
---@param depth integer
---@return any value
---@return integer? after nil when it is malformed
local function read(text, at, depth)
  local opener, after = text:match("^%s*u?([{[('\"])()", at)
  if not opener then
    local word, stop = text:match("^%s*(%w+)()", at)
    local number = word and math.tointeger(word:match("^(%d+)L?$") or "")
    return number or CONSTANTS[word], (number or CONSTANTS[word] ~= nil) and stop or nil
  elseif not CLOSERS[opener] then
    return read_string(text, after, opener)
  end
  local items = {}
  while depth < MAX_DEPTH do
    local stop = text:match("^%s*%" .. CLOSERS[opener] .. "()", after)
    if stop then
      return items, stop
    end
    local key = #items + 1
    local item
    item, after = read(text, after --[[@as integer]], depth + 1)
    if after and opener == "{" then
      key = item
      item, after = read(text, text:match("^%s*:()", after) or #text + 1, depth + 1)
    end
    after = after and (text:match("^%s*,()", after) or text:match("^%s*()%" .. CLOSERS[opener], after))
    if not after then
      break
    end
    items[key] = item
  end
  return nil, nil
end

---@param text string in UTF-8
---@return any value nil when it is malformed
function npy_header.read(text)
  local value, after = read(text, 1, 1)
  return after and value or nil
end

return npy_header
