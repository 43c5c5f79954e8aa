-- The records of a results file, format 1, as lines of JSON.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local records = { FORMAT = 1, MAX_LINE_BYTES = 256 << 20 }

local MAX_DEPTH = 32
-- The bytes of a line that are reserved for the keys that merge adds.
local MERGE_RESERVE = 4096
local LIST = {}
-- What null reads back as.
local NAN = math.abs(0 / 0)

---Marks a list, so that an empty one is still written as [].
---@generic T: table
---@param list T
---@return T
function records.list(list)
  return setmetatable(list, LIST)
end

---Returns a key as valid UTF-8 with any NUL written as \x00, since Jansson cannot read a key that has one.
---@param key string
---@return string
local function json_key(key)
  return key:find("[\0\x80-\xFF]") and strings.to_utf8(key):gsub("\0", "\\x00") or key
end

---Returns a lower bound on a value's size as JSON. A shared table counts each time, but is traversed only once.
---@param value any
---@param known table<table, number>
---@param depth integer
---@return number bytes
local function min_json_size(value, known, depth)
  if type(value) ~= "table" or depth > MAX_DEPTH then
    return type(value) == "string" and #value or 1
  elseif not known[value] then
    local size = 1.0
    known[value] = size
    for _, item in pairs(value) do
      size = size + 1 + min_json_size(item, known, depth + 1)
    end
    known[value] = size
  end
  return known[value]
end

---@param what string
local function refuse_size(what)
  local format = "%s is too large for a results file, whose limit is %d MiB a line"
  check.fail(format, what, records.MAX_LINE_BYTES >> 20)
end

---@param value any
---@param what string
---@param whole boolean?
---@param depth integer
---@return any
local function plain(value, what, whole, depth)
  if type(value) == "string" then
    return strings.to_utf8(value)
  elseif type(value) == "number" and not units.is_finite(value) then
    return whole and check.fail("%s must be finite, got %s", what, value) or NAN
  elseif type(value) == "number" or type(value) == "boolean" then
    return whole and type(value) == "number" and units.whole(value) or value
  elseif type(value) ~= "table" then
    check.fail("%s must be a number, string, boolean or table, got %s", what, native.describe(value))
  elseif depth > MAX_DEPTH then
    check.fail("%s... is nested more than %d deep, or contains itself", what:sub(1, 40), MAX_DEPTH)
  end
  local copy, is_list = {}, type((next(value))) ~= "string" and check.is_list(value)
  for key, item in pairs(value) do
    if not is_list and type(key) ~= "string" then
      local format = "%s must be a list without gaps or have only names as keys, but has the key %s"
      check.fail(format, what, native.describe(key))
    end
    local ready = math.type(item) == "integer" or not whole and units.is_finite(item)
    copy[is_list and key or json_key(key)] = ready and item or plain(item, what .. "." .. key, whole, depth + 1)
  end
  return is_list and #copy == 0 and getmetatable(value) and records.list(copy) or copy
end

---Returns a copy of a value as it would read back from JSON. With `whole`, the float 2^16 becomes the integer 65536.
---@generic T
---@param value T
---@param what string
---@param whole boolean?
---@return T
function records.plain(value, what, whole)
  if min_json_size(value, {}, 1) > records.MAX_LINE_BYTES then
    refuse_size(what)
  end
  return plain(value, what, whole, 1)
end

---As `plain`, for a table that must have names as its keys.
---@param value any
---@param what string
---@param whole boolean?
---@return table
function records.named(value, what, whole)
  check.type(value, "table", what)
  if value[1] ~= nil then
    check.fail("%s must have names, as in { n = 4 }, and not be a list", what)
  end
  return setmetatable(records.plain(value, what, whole), nil)
end

---Returns a JSON list of the sweep and the point. Together with a device, this key identifies a row.
---@param sweep string
---@param point table from records.named, with `whole`
---@return string
function records.key(sweep, point)
  return native.json { sweep, point }
end

---@param key string
---@return string sweep
---@return table point
function records.read_key(key)
  local both = assert(native.from_json(key))
  return both[1], both[2]
end

---@param kind "run"|"sweep"|"source"|"input"|"state"|"plan"|"row"|"final"|"retract"|"end"
---@param fields table as records.plain returns them
---@return string
function records.line(kind, fields)
  local text = native.json(fields)
  if #text > records.MAX_LINE_BYTES - MERGE_RESERVE then
    refuse_size("the " .. kind)
  end
  return ('{"record":"%s",%s\n'):format(kind, text:sub(2))
end

return records
