-- Finds problems in a whole set of results: runs cut short, shards missing, and settings that differ.
local row_text = require "gpulua.results.row_text"
local check = require "gpulua.util.check"
local dataset = require "gpulua.results.dataset"
local labels = require "gpulua.results.labels"
local native = require "gpulua.native"
local strings = require "gpulua.util.strings"
local shard = require "gpulua.results.shard"

local audit = {}

---@param present table<integer, boolean>
---@param count integer
---@return string[] absent as "3" and "5-9"
local function missing_ranges(present, count)
  local absent, from = {}, nil
  for index = 0, count do
    if from and (present[index] or index == count) then
      absent[#absent + 1], from = from == index - 1 and tostring(from) or ("%d-%d"):format(from, index - 1), nil
    end
    from = from or not present[index] and index or nil
  end
  return absent
end

---Returns the sweeps whose shards had different lists of points, as when `where` or an axis depends on the device.
---@param tasks gpulua.StoredTask[] shards with the same shard count
---@return string[] names
local function sweeps_with_other_plans(tasks)
  local whole, having, names = 0, {}, {}
  for _, task in ipairs(tasks) do
    local is_whole = not dataset.is_cut_short(task.runs[#task.runs])
    whole = whole + (is_whole and 1 or 0)
    for hash, sweep in pairs(task.plans) do
      having[hash] = { sweep = sweep, count = (having[hash] and having[hash].count or 0) + (is_whole and 1 or 0) }
    end
  end
  for _, plan in pairs(having) do
    names[plan.sweep] = names[plan.sweep] or plan.count < whole or nil
  end
  return check.sorted_keys(names)
end

---@param data gpulua.Dataset
---@param one_shard_suffices boolean? whether one shard's own file counts as whole
---@return string[] problems the reasons why the dataset may lack rows
function audit.gaps(data, one_shard_suffices)
  local problems, short, sets, counts = {}, {}, {}, {}
  for _, task in ipairs(data.tasks) do
    local last = task.runs[#task.runs]
    local own = last.shard
    local label = own.count > 1 and ("%s (shard %s)"):format(task.name, shard.text(own)) or task.name
    short[#short + 1] = dataset.is_cut_short(last) and label or nil
    if own.count > 1 and (task.number or data.tasks[2] or not one_shard_suffices) then
      counts[#counts + 1] = not sets[own.count] and own.count or nil
      sets[own.count] = sets[own.count] or { present = {} }
      table.insert(sets[own.count], task)
      sets[own.count].present[own.index] = true
    end
  end
  if short[1] then
    local format = short[2] and "the runs in %s were cut short, or are" or "the run in %s was cut short, or is"
    problems[1] = format:format(strings.list(short)) .. " still going"
  end
  for _, count in ipairs(counts) do
    local absent, sweeps = missing_ranges(sets[count].present, count), sweeps_with_other_plans(sets[count])
    problems[#problems + 1] = absent[1] and ("of %d shards, these are missing: %s"):format(count, strings.list(absent))
    problems[#problems + 1] = sweeps[1]
      and ("the shards did not agree on the points of '%s', so some may be missing"):format(strings.list(sweeps))
  end
  return problems
end

---Adds the options that a run gave its script to some settings, as texts under their flags.
---@param record table<string, any> a run's
---@param settings table<string, string>
function audit.add_options(record, settings)
  for name, value in pairs(record.options or {}) do
    settings["--" .. name] = row_text.text(value, nil, true)
  end
end

---@param run gpulua.Run
---@return table<string, string> texts each setting's value, by the setting's name
local function settings_of(run)
  local record = run.record
  local settings = { ["the script's version"] = row_text.text(record.script_hash):sub(1, 8) }
  settings["--axis"], settings["--counters"] = native.json(record.axis or {}), native.json(record.counters or {})
  settings["the commit"] = labels.short_commit(labels.of { run })
  audit.add_options(record, settings)
  return settings
end

---Finds where runs of one script had other settings, or other versions of a file.
---@param data gpulua.Dataset
---@return string[] differences each of which follows "the runs differ in"
function audit.differences(data)
  local firsts, hashes, warned, found = {}, {}, {}, {}
  ---@param what string
  ---@param detail string
  local function warn(what, detail)
    if not warned[what] then
      warned[what] = true
      found[#found + 1] = strings.printable(what .. detail)
    end
  end
  for _, run in ipairs(data.runs) do
    local script, settings = tostring(run.record.script):gsub("^.*/", ""), settings_of(run)
    local first = firsts[script] or { name = run.task.name, settings = settings }
    firsts[script] = first
    for what, new in pairs(settings) do
      if new ~= (first.settings[what] or new) then
        warn(what, (": %s in %s, %s in %s"):format(first.settings[what], first.name, new, run.task.name))
      end
    end
  end
  local files = table.move(data.sources, 1, #data.sources, 1, {})
  for _, task in ipairs(data.tasks) do
    for _, path in ipairs(check.sorted_keys(task.inputs)) do
      files[#files + 1] = task.inputs[path].hash and task.inputs[path]
    end
  end
  for _, source in ipairs(files) do
    if type(source.path) == "string" then
      hashes[source.path] = hashes[source.path] or source.hash
      if hashes[source.path] ~= source.hash then
        warn("the contents of " .. source.path, "")
      end
    end
  end
  return found
end

---@param data gpulua.Dataset
function audit.warn_of_differences(data)
  for _, difference in ipairs(audit.differences(data)) do
    check.notice("warning: the runs differ in %s", difference)
  end
end

return audit
