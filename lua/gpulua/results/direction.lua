-- Whether a lower or a higher figure is the better one: by what the script said, by the unit, or by the field.
local check = require "gpulua.util.check"
local measurement = require "gpulua.results.measurement"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"
local quantity = require "gpulua.util.quantity"

local direction = {}

---@alias gpulua.Direction "lower"|"higher"

---The fields of a measurement or an explanation that have a direction, though their unit has none.
---@type table<string, gpulua.Direction>
local FIELDS = {
  ratio = "lower",
  energy_ratio = "lower",
  noise = "lower",
  cycles = "lower",
  bank_conflicts = "lower",
  conflict_fraction = "lower",
  flop_fraction = "higher",
  useful_fraction = "higher",
  l1_hit_rate = "higher",
  l2_hit_rate = "higher",
}

---Returns the direction that a unit implies. Costs are better lower, also per item ("ns/op"). Work per time or per
---energy is better higher ("items/s", "FLOP/J"). A quantity over one of its own kind ("B/B") has no direction.
---@param unit string
---@return gpulua.Direction?
function direction.of_unit(unit)
  local kind, per = quantity.of(unit)
  if per[kind] then
    return nil
  elseif kind == "time" or kind == "energy" or kind == "power" then
    return "lower"
  elseif kind == "rate" or per.time or per.cycles or per.energy or per.power then
    return "higher"
  end
  return (kind == "size" or kind == "cycles") and "lower" or nil
end

---Returns the direction of a field that gpulua defines. Names such as `ratio` and `max` may mean anything in a script's
---own values, so those count only in a measurement.
---@param name string
---@param unit string?
---@param rows gpulua.Row[]
---@return gpulua.Direction?
local function of_field(name, unit, rows)
  local key = name:match("^.*%.(.*)") or name
  if measurement.rates[key] then
    return "higher"
  elseif unit and unit ~= measurement.units[key] then
    return nil
  elseif key == "median" then
    return "lower"
  end
  local row = metric.first(rows, name)
  if row and measurement.is_one((metric.locate(row.values, name))) then
    return FIELDS[key] or direction.of_unit(measurement.units[key] or "")
  end
end

---Returns the direction that a sweep is sure to have. Release 0.1.0 stored "lower" by default, so "lower" counts only
---if it is marked as stated.
---@param info gpulua.SweepInfo
---@return gpulua.Direction?
local function declared(info)
  return (info.better_stated or info.better == "higher") and info.better or nil
end

---Returns a value's direction, if the script, the unit or the field tells it.
---@param info gpulua.SweepInfo|gpulua.StoredSweep
---@param name string the value's
---@param rows gpulua.Row[]? by default a stored sweep's own
---@return gpulua.Direction?
function direction.known(info, name, rows)
  if name == info.metric and (info.disputed or declared(info)) then
    return not info.disputed and info.better or nil
  end
  local unit = metric.unit(info, name)
  return unit and direction.of_unit(unit) or of_field(name, unit, rows or info.rows or {})
end

---As `known`, but falls back on a stored `better` that is not marked as stated.
---@param info gpulua.SweepInfo
---@param name string
---@param rows gpulua.Row[]?
---@return gpulua.Direction?
function direction.of(info, name, rows)
  return direction.known(info, name, rows) or name == info.metric and not info.disputed and info.better or nil
end

---Merges a later record's direction into a sweep, so that the order of the files does not matter.
---@param sweep gpulua.SweepInfo
---@param later gpulua.SweepInfo
function direction.join(sweep, later)
  if sweep.metric ~= later.metric then
    return
  elseif sweep.better_stated then
    sweep.disputed = sweep.disputed or later.better_stated and later.better ~= sweep.better
  elseif declared(later) or not sweep.better then
    sweep.better, sweep.better_stated = later.better, later.better_stated
  end
end

---Ends the run if --better has a wrong value.
---@param flag string?
function direction.check_flag(flag)
  if flag and flag ~= "lower" and flag ~= "higher" then
    check.refuse("--better must be lower or higher, not '%s'", flag)
  end
end

---Returns the direction by which a command judges a stored sweep. --better only fills in for an unknown one: a file may
---have several sweeps, and a flag that is meant for a score must not turn the times round.
---@param sweep gpulua.StoredSweep
---@param flag gpulua.Direction? what --better said
---@param older gpulua.StoredSweep? the sweep that it is compared with
---@return gpulua.Direction?
---@return string? notice for the user, if the flag was overruled
function direction.for_command(sweep, flag, older)
  local known = direction.known(sweep, sweep.metric) or older and direction.known(older, sweep.metric)
  if known and flag and known ~= flag then
    local format = "--better does not apply to '%s', where a %s %s is known to be better"
    return known, strings.printable(format:format(sweep.name, known, sweep.metric))
  end
  return known or flag or direction.of(sweep, sweep.metric)
end

---Returns the message for a value with no direction, which says how to give it one.
---@param info gpulua.SweepInfo
---@param name string
---@param alternative string how else the user can give one to this command or function
---@return string
function direction.refusal(info, name, alternative)
  local unit = metric.unit(info, name)
  local why = info.disputed and "its runs disagree on that"
    or unit and ("its unit, '%s', does not say"):format(unit)
    or "it has no unit"
  local format = "cannot tell whether a lower or a higher '%s' is better in '%s', since %s; "
    .. 'in the script, give the sweep or gpu.emit better = "lower" or "higher", '
    .. 'or name a unit such as "s" or "B/s" in its units; or %s'
  return strings.printable(format:format(name, info.name, why, alternative))
end

return direction
