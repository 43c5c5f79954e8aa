-- What --axis gives, and whether the script has those axes.
local check = require "gpulua.util.check"
local options = require "gpulua.api.options"
local sources = require "gpulua.util.sources"
local units = require "gpulua.util.units"

local overrides = {}

---@type table<string, string>, table<string, boolean>, string
local given, declared, script = {}, {}, ""

---@param words string[] each NAME=VALUES
---@return table<string, string>? texts by name
---@return string? problem
function overrides.split(words)
  local texts = {}
  for _, word in ipairs(words) do
    local name, text = word:match("^([^=]*)=?(.*)")
    name, text = units.trimmed(name), units.trimmed(text)
    if name == "" or text == "" then
      return nil, ("--axis takes NAME=VALUES, such as block=128,256, not '%s'"):format(word)
    end
    texts[name] = texts[name] and texts[name] .. "," .. text or text
  end
  return texts
end

---@param texts table<string, string>
---@param source string the script's
function overrides.set(texts, source)
  given, script = texts, source
end

---@param text string
---@return number?
local function number_in(text)
  return units.parse_number(text) or units.parse_bytes(text)
end

---@param item string
---@return number[]? values
---@return string? problem
local function numbers_in(item)
  local first, last, step = item:match("^([^:]+):([^:]+):?(.*)")
  if not first then
    local number = number_in(item)
    return number and { number }, "it is not a number, FIRST:LAST, FIRST:LAST:STEP or FIRST:LAST:xFACTOR"
  end
  local factor = step:match("^%s*[x*](.+)")
  first, last, step = number_in(first), number_in(last), step == "" and 1 or number_in(factor or step)
  if not (first and last and step) then
    return nil, "its bounds and its step must be numbers"
  end
  local values, problem = require("gpulua.api.axes").series(first, last, step, factor ~= nil)
  return values and values[1] and values, problem or "it has no values"
end

---The script's own values say how the text is read, so "1" stays text on an axis of texts.
---@param item string
---@param kinds table<type, boolean>
---@return any[]? values
---@return string? problem
local function values_in(item, kinds)
  local values, problem
  if kinds.number then
    values, problem = numbers_in(item)
  end
  if not values and kinds.boolean then
    local truth = options.read("boolean", item)
    values, problem = truth ~= nil and { truth } or nil, "it is not true or false"
  end
  return values or kinds.string and { item } or nil, problem or "the axis has tables, which only the script can give"
end

---@param name string
---@param own any[]
---@return any[]? values nil if --axis leaves this one alone
function overrides.values(name, own)
  declared[name] = true
  if not given[name] then
    return nil
  end
  local kinds, values, most = {}, {}, require("gpulua.api.axes").MAX_POINTS
  for _, value in ipairs(own) do
    kinds[type(value)] = true
  end
  if not kinds.string and units.has_thousands(given[name]) then
    check.refuse("--axis %s: commas go between values, and not between thousands as in '%s'", name, given[name])
  end
  for _, item in ipairs(options.read("list", given[name]) or check.refuse("--axis %s has no values", name)) do
    local found, problem = values_in(item, kinds)
    if found then
      table.move(found, 1, #found, #values + 1, values)
    else
      check.refuse("--axis %s: cannot use '%s': %s", name, item, problem)
    end
    if #values > most then
      check.refuse("--axis %s has more values than the limit of %d", name, most)
    end
  end
  return values
end

---@param names string[]
---@return boolean
function overrides.touches(names)
  for _, name in ipairs(names) do
    if given[name] then
      return true
    end
  end
  return false
end

---@param name string
---@return string
local function unknown(name)
  local known = table.concat(check.sorted_keys(declared), ", ")
  known = known == "" and "no sweep has axes" or "there are " .. known
  local advice = options.names[name] and (". The script has an option --%s"):format(name) or ""
  return ("--axis: there is no axis '%s'; %s%s"):format(name, known, advice)
end

---A later sweep may have an axis that this one lacks. A name that the script's text does not even give a value is
---refused now, which saves finding out after a night's work.
---@param sweep string
function overrides.check_known(sweep)
  for _, name in ipairs(check.sorted_keys(given)) do
    if not declared[name] then
      local word = name:gsub("%p", "%%%0")
      local _, quoted = script:gsub("[\"']" .. word .. "[\"']", "")
      local mentioned = script:find("[{,;.]%s*" .. word .. "%s*=") or quoted > (options.names[name] and 1 or 0)
      if not mentioned and not sources.loads_code(script) then
        check.refuse("%s", unknown(name))
      end
      check.notice("--axis: '%s' has no axis '%s', which a later sweep must have", sweep, name)
    end
  end
end

---For the script's end.
---@return string? problem
function overrides.unused()
  for _, name in ipairs(check.sorted_keys(given)) do
    if not declared[name] then
      return unknown(name)
    end
  end
end

return overrides
