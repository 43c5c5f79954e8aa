-- The records of a results file, format 1, as lines of JSON.
local check = require "gpulua.check"
local native = require "gpulua.native"
local units = require "gpulua.units"

local records = { FORMAT = 1 }

local DEEPEST = 32

---Marks a list, so that an empty one is still written as [].
---@generic T: table
---@param list T
---@return T
function records.list(list)
  return setmetatable(list, {})
end

---JSON holds only UTF-8, so other bytes are spelt out as \xNN.
---@param text string
---@return string
local function valid_text(text)
  local parts, from = {}, 1
  while true do
    local _, bad = utf8.len(text, from)
    if not bad then
      return table.concat(parts) .. text:sub(from)
    end
    parts[#parts + 1] = ("%s\\x%02X"):format(text:sub(from, bad - 1), text:byte(bad))
    from = bad + 1
  end
end

---@param value any
---@param what string
---@param whole boolean?
---@param depth integer
---@return any
local function plain(value, what, whole, depth)
  if type(value) == "string" then
    return valid_text(value)
  elseif type(value) == "number" and whole then
    if value ~= value or math.abs(value) == math.huge then
      check.fail("%s must be finite, got %s", what, value)
    end
    return units.whole(value)
  elseif type(value) == "number" or type(value) == "boolean" then
    return value
  elseif type(value) ~= "table" then
    check.fail("%s must be a number, string, boolean or table, got %s", what, native.describe(value))
  elseif depth > DEEPEST then
    check.fail("%s... is nested more than %d deep, or contains itself", what:sub(1, 40), DEEPEST)
  end
  local copy, is_list = {}, check.is_list(value)
  for key, item in pairs(value) do
    if not is_list and type(key) ~= "string" then
      check.fail(
        "%s must be a list without gaps or have only names as keys, but has the key %s",
        what,
        native.describe(key)
      )
    end
    copy[is_list and key or valid_text(key)] = plain(item, what .. "." .. key, whole, depth + 1)
  end
  return is_list and #copy == 0 and getmetatable(value) and records.list(copy) or copy
end

---A copy that holds only what JSON can. With `whole`, 2^16 becomes 65536.
---@param value table
---@param what string
---@param whole boolean?
---@return table
function records.plain(value, what, whole)
  return plain(value, what, whole, 1)
end

---@param kind "run"|"sweep"|"source"|"row"|"end"
---@param fields table
---@return string
function records.line(kind, fields)
  return ('{"record":"%s",%s\n'):format(kind, native.json(records.plain(fields, kind)):sub(2))
end

---@return gpulua.Device[] all of them, or only the host when it is selected; none when the driver fails
function records.devices_in_use()
  local found, selected = pcall(gpu.device)
  return not found and {} or selected.kind == "host" and { selected } or gpu.devices()
end

---@param command string[]
---@param script string
---@param source string
---@param started integer
---@param used gpulua.Device[]
---@return string
function records.run(command, script, source, started, used)
  local devices, driver = records.list({}), nil
  for i, device in ipairs(used) do
    devices[i] = { id = device.id, uuid = device.uuid, name = device.name }
    driver = driver or device.driver
  end
  return records.line("run", {
    format = records.FORMAT,
    version = gpu.version,
    command = command,
    shard = { index = 0, count = 1 },
    script = script,
    script_hash = native.hash(source),
    host = native.host_name(),
    devices = devices,
    driver = driver,
    toolkit = native.toolkit,
    start_time = os.date("!%Y-%m-%dT%H:%M:%SZ", started),
  })
end

return records
