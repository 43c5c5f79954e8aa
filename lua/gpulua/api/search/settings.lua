-- What a sweep's description and --budget ask of a search.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local units = require "gpulua.util.units"

local settings = { KEYS = { "budget", "strategy", "seed", "batch", "finalists" } }
settings.MAX_BATCH, settings.MAX_POINTS = 256, 1000000

local MAX_FINALISTS = 256

---How much a search may try. It has one of the two.
---@class gpulua.Budget
---@field points integer?
---@field seconds number?

---@class gpulua.SearchSettings: gpulua.Budget
---@field strategy "model"|"random"
---@field seed integer
---@field batch integer?
---@field finalists integer

---Reads a number of points, or a time with its unit.
---@param value any
---@param what string
---@return gpulua.Budget?
---@return string? problem
function settings.read_budget(value, what)
  local number = type(value) == "string" and units.parse_number(value) or value
  local points = type(number) == "number" and math.tointeger(number) or 0
  local seconds = type(number) == "string" and units.parse_seconds(number) or 0
  if points >= 1 and points <= settings.MAX_POINTS or seconds > 0 then
    return seconds > 0 and { seconds = seconds } or { points = points }
  end
  local format = '%s must be a number of points from 1 to %d, or a time such as "30s", "5m" or "2h", got %s'
  return nil, format:format(what, settings.MAX_POINTS, native.describe(value))
end

---@param spec gpulua.Sweep
---@param key string
---@param min integer
---@param max integer
---@return integer?
local function integer_in(spec, key, min, max)
  local value = spec[key]
  local whole = type(value) == "number" and math.tointeger(value)
  if value ~= nil and not (whole and whole >= min and whole <= max) then
    local range = max < math.maxinteger and (" from %d to %d"):format(min, max) or ""
    check.fail("%s must be an integer%s, got %s", key, range, native.describe(value))
  end
  return whole or nil
end

---Checks the keys of a search, even in a sweep that is none.
---@param spec gpulua.Sweep
---@param flag gpulua.Budget? what --budget said
---@return gpulua.SearchSettings? nil without a budget
function settings.of(spec, flag)
  local own = spec.budget ~= nil and check.or_fail(settings.read_budget(spec.budget, "budget"))
  if spec.strategy ~= nil and spec.strategy ~= "model" and spec.strategy ~= "random" then
    check.fail('strategy must be "model" or "random", got %s', native.describe(spec.strategy))
  end
  local budget, found = flag or own, {
    strategy = spec.strategy or "model",
    seed = integer_in(spec, "seed", math.mininteger, math.maxinteger) or 1,
    batch = integer_in(spec, "batch", 1, settings.MAX_BATCH),
    finalists = integer_in(spec, "finalists", 0, MAX_FINALISTS) or 5,
  }
  if budget then
    found.points, found.seconds = budget.points, budget.seconds
    return found
  end
end

return settings
