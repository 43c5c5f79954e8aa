-- What a unit measures, in the spellings that scripts use: "ms", "GiB", "ns/op", "items per second", "TFLOPS".
local units = require "gpulua.util.units"

local quantity = {}

---@alias gpulua.Quantity "time"|"cycles"|"size"|"energy"|"power"|"rate"|"other"

local SMALL = "f p n u µ μ m femto pico nano micro milli"
local LARGE = "k m g t p e kilo mega giga tera peta exa"
local BINARY = "ki mi gi ti pi kibi mebi gibi tebi pebi"

---What each unit measures, by its spelling in lower case.
---@type table<string, gpulua.Quantity>
local QUANTITIES = {}
for _, family in ipairs {
  { "time", "s sec secs second seconds", SMALL },
  { "time", "min minute minutes h hr hour hours day days", "" },
  { "cycles", "cycle cycles clk clock clocks tick ticks", LARGE },
  { "size", "b byte bytes bit bits", LARGE .. " " .. BINARY },
  { "energy", "j joule joules wh", SMALL .. " " .. LARGE },
  { "power", "w watt watts", SMALL .. " " .. LARGE },
  { "rate", "hz bps flops iops ups ips qps rps", LARGE },
  { "rate", "fps gops tops mops", "" },
} do
  for name in family[2]:gmatch("%S+") do
    QUANTITIES[name] = family[1]
    for prefix in family[3]:gmatch("%S+") do
      QUANTITIES[prefix .. name] = family[1]
    end
  end
end

---Returns what one term of a unit measures. "FLOPs" is the plural of a count, where "FLOPS" is a rate.
---@param term string
---@return gpulua.Quantity
local function of_term(term)
  term = units.trimmed(term)
  return not term:find("OPs$") and QUANTITIES[term:lower()] or "other"
end

---Returns what a unit's numerator and denominators measure. The unit is split at "/" and "per".
---@param unit string
---@return gpulua.Quantity numerator
---@return table<gpulua.Quantity, boolean> denominators those that are not "other"
function quantity.of(unit)
  local numerator, rest = unit:gsub("%f[%a][Pp]er%f[%A]", "/"):gsub("[_-]", " "):match("^([^/]*)(.*)")
  local denominators = {}
  for term in rest:gmatch("[^/]+") do
    denominators[of_term(term)] = true
  end
  denominators.other = nil
  return of_term(numerator), denominators
end

return quantity
