-- The devices that a set of results is about, those that left no row included, and how each one's run went.
local dataset = require "gpulua.results.dataset"
local origin = require "gpulua.results.origin"

local fleet = {}

---@class gpulua.Unit
---@field origin gpulua.Origin
---@field model string
---@field rows gpulua.Row[]
---@field faults string[] what is wrong with it
---@field moved boolean? whether its task went on, or had begun, on another device
---@field ending string? what is wrong with how its run ended
---@field company gpulua.Unit[]? the devices that share that ending

---@alias gpulua.Fleet table<integer|string, gpulua.Unit> in order, and by their origins' keys

---@param self gpulua.Fleet
---@param from gpulua.Origin
---@return gpulua.Unit
local function unit_for(self, from)
  if not self[from.key] then
    local model = from.model or from.id == "host" and "the host device" or "an unknown model"
    self[from.key] = { origin = from, model = model, rows = {}, faults = {} }
    table.insert(self, self[from.key])
  end
  return self[from.key]
end

---@param record table<string, any>
---@return string[] ids of the GPUs that a run was to use
local function meant_by(record)
  if record.device and record.device ~= "all" then
    return { record.device ~= "host" and record.device or nil }
  end
  local ids = {}
  for _, device in ipairs(record.devices or {}) do
    ids[#ids + 1] = type(device) == "table" and type(device.id) == "string" and device.id ~= "host" and device.id or nil
  end
  return ids
end

---@param run gpulua.Run
---@param id string
---@return string? problem
local function ending_of(run, id)
  local each = run.ending and type(run.ending.devices) == "table" and run.ending.devices[id]
  local ending = type(each) == "table" and each or run.ending
  local status = ending and math.tointeger(ending.status or "") or 0
  if dataset.is_cut_short { ending = ending } then
    return "its run was cut short" .. (status ~= 0 and ", with status " .. status or "")
  end
  return status ~= 0 and "its run ended with status " .. status or nil
end

---@param run gpulua.Run
---@return string
local function device_key(run)
  return origin.new(run.record, tostring(run.record.device)).key
end

---@param task gpulua.StoredTask
---@return boolean
local function has_moved(task)
  for i = 2, #task.runs do
    if device_key(task.runs[i]) ~= device_key(task.runs[1]) then
      return true
    end
  end
  return false
end

---A script may use the host beside its GPU, and those rows are not judged.
---@param self gpulua.Fleet
---@param data gpulua.Dataset
---@param task gpulua.StoredTask
---@param rows gpulua.Row[] the task's
local function add_task(self, data, task, rows)
  local last = task.runs[#task.runs]
  local record, company, present = last.record, {}, {}
  ---@param from gpulua.Origin
  ---@return gpulua.Unit
  local function enlist(from)
    local unit = unit_for(self, from)
    company[#company + 1], present[unit] = not present[unit] and unit or nil, true
    return unit
  end
  for _, row in ipairs(rows) do
    if row.device ~= "host" then
      table.insert(enlist(data:origin_of(row)).rows, row)
    end
  end
  if #company == 0 and (record.device == "host" or rows[1] and record.device == nil) then
    local unit = enlist(origin.new(record, "host", rows[1] and rows[1].host))
    table.move(rows, 1, #rows, #unit.rows + 1, unit.rows)
    unit.faults[1] = record.asked ~= "host" and "it fell to the host device" or nil
  elseif record.device ~= nil or #company ~= 1 then
    for _, id in ipairs(meant_by(record)) do
      enlist(origin.new(record, id))
    end
  end
  if not company[1] then
    enlist(origin.new({ host = record.host or task.name }, "no device")).faults[1] = "its task never reached a device"
  end
  local moved = has_moved(task)
  for _, unit in ipairs(company) do
    unit.moved = unit.moved or moved
    local ending = ending_of(last, unit.origin.id)
    unit.ending, unit.company = ending or unit.ending, ending and company or unit.company
  end
end

---@param data gpulua.Dataset
---@return gpulua.Unit[]
function fleet.of(data)
  local self, rows, any_gpu = {}, {}, false
  for _, task in ipairs(data.tasks) do
    rows[task] = {}
  end
  for _, sweep in ipairs(data.sweeps) do
    for _, row in ipairs(sweep.rows) do
      table.insert(rows[data.run_of[row].task], row)
      any_gpu = any_gpu or row.device ~= "host"
    end
  end
  for _, task in ipairs(data.tasks) do
    add_task(self, data, task, rows[task])
  end
  for _, unit in ipairs(any_gpu and self or {}) do
    unit.faults[1] = unit.faults[1] or unit.origin.id == "host" and "it ran on the host device" or nil
  end
  return self
end

return fleet
