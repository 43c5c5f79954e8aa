-- Records that have been read back, from results files or from a run's own processes.
local layout = require "gpulua.layout"
local lines = require "gpulua.lines"
local measured = require "gpulua.measured"
local native = require "gpulua.native"
local origin = require "gpulua.origin"
local records = require "gpulua.records"
local shard = require "gpulua.shard"

local dataset = {}

local MOST_LINE_BYTES = 256 << 20
local STATUSES = { ok = true, skipped = true, failed = true }

---@class gpulua.Run
---@field record table<string, any> the run record; empty for rows that follow none
---@field ending table<string, any>? the end record
---@field file string?
---@field task gpulua.StoredTask
---@field shard gpulua.Shard
---@field origins table<string, gpulua.Origin> those that have been asked for

---A run and those that resumed it. A file has one, unless merge or cat has made it.
---@class gpulua.StoredTask
---@field name string the file that it wrote
---@field number any what merge has given it
---@field place integer in its file
---@field runs gpulua.Run[]
---@field last gpulua.Run
---@field plans table<string, string> the names of its sharded sweeps, by the hashes of all their points

---Gets every record's line as gpulua would have ended it, with the row or the run that it is.
---@alias gpulua.Visitor fun(line: string, row: gpulua.Row?, run: gpulua.Run?)

---@class gpulua.StoredSweep: gpulua.Layout
---@field rows gpulua.Row[]

---@class gpulua.Dataset
---@field runs gpulua.Run[]
---@field tasks gpulua.StoredTask[]
---@field sources table<string, any>[]
---@field sweeps gpulua.StoredSweep[] in the order of their first records
---@field named table<string, gpulua.StoredSweep>
---@field at table<string, gpulua.Row[]> by records.key
---@field run_of table<gpulua.Row, gpulua.Run>
---@field last gpulua.Row?
---@field files string[]
local Dataset = {}
Dataset.__index = Dataset

---@return gpulua.Dataset
function dataset.new()
  local self = { runs = {}, tasks = {}, sources = {}, sweeps = {}, named = {}, at = {}, run_of = {}, files = {} }
  return setmetatable(self, Dataset)
end

---@param record table<string, any>
---@return gpulua.StoredSweep
function Dataset:sweep_for(record)
  if not self.named[record.name] then
    local sweep = layout.read(record) --[[@as gpulua.StoredSweep]]
    sweep.rows, self.named[record.name], self.sweeps[#self.sweeps + 1] = {}, sweep, sweep
  end
  return self.named[record.name]
end

---@param record table<string, any>
---@return gpulua.Run
function Dataset:add_run(record)
  local file, task = self.files[#self.files], self.tasks[#self.tasks]
  local run = { record = record, file = file, shard = shard.of_record(record), origins = {} }
  local follows = task and task.last.file == file
  if not (follows and record.resumed == true) then
    local place = follows and task.place + 1 or 1
    local name = record.task and type(record.file) == "string" and record.file
      or (file or "the run") .. (follows and " part " .. place or "")
    task = { name = name, number = record.task, place = place, last = run, runs = {}, plans = {} }
    table.insert(self.tasks, task)
  end
  run.task, task.last, task.runs[#task.runs + 1], self.runs[#self.runs + 1] = task, run, run, run
  return run
end

---@return gpulua.Run
function Dataset:current_run()
  local run = self.runs[#self.runs]
  return run and run.file == self.files[#self.files] and run or self:add_run {}
end

---@param value any
---@return boolean
local function is_object(value)
  return type(value) == "table" and value[1] == nil
end

---@param row table<string, any>
---@return string? problem
function Dataset:add_row(row)
  row.record, row.values = nil, row.status ~= "ok" and {} or row.values
  row.reason = row.status ~= "ok" and (type(row.reason) == "string" and row.reason or "no reason was given") or nil
  if type(row.sweep) ~= "string" or type(row.device) ~= "string" then
    return "a row needs the names of its sweep and its device"
  elseif not STATUSES[row.status] then
    return "a row's status must be ok, skipped or failed"
  elseif not is_object(row.point) or not is_object(row.values) then
    return "a row's point and values must be objects"
  end
  local valid, point = pcall(records.named, row.point, "point", true)
  if not valid then
    return tostring(point)
  end
  row.point = point
  local key, run = records.key(row.sweep, point), self:current_run()
  local same = self.at[key] or {}
  for i = #same, 1, -1 do
    if self.run_of[same[i]].task ~= run.task then
      break
    elseif same[i].device == row.device and same[i].host == row.host then
      return ("it is a second row for %s on %s"):format(key, row.device)
    end
  end
  local sweep = self.named[row.sweep] or self:sweep_for { name = row.sweep }
  measured.add_units(row.values, sweep.units)
  self.at[key], same[#same + 1], sweep.rows[#sweep.rows + 1] = same, row, row
  self.run_of[row], self.last, run.ending = run, row, nil
end

---@param line string
---@return string? problem
---@return boolean? unreadable true when the line is not even JSON
function Dataset:add(line)
  local record, problem = native.from_json(line)
  if not record then
    return "it is damaged: " .. problem, true
  elseif type(record.record) ~= "string" then
    return 'it has no "record" key, so this is not a results file'
  elseif record.record == "row" then
    return self:add_row(record)
  elseif record.record == "run" then
    if type(record.format) ~= "number" then
      return "its run record names no format"
    elseif record.format ~= records.FORMAT then
      local format = "it is in format %s, and gpulua %s reads format %d; use a later gpulua"
      return format:format(record.format, gpu.version, records.FORMAT)
    end
    self:add_run(record)
  elseif record.record == "sweep" and type(record.name) == "string" then
    local units = self:sweep_for(record).units
    for key, unit in pairs(layout.read(record).units) do
      units[key] = unit
    end
  elseif record.record == "source" and type(record.hash) == "string" then
    table.insert(self.sources, record)
  elseif record.record == "plan" and type(record.hash) == "string" and type(record.sweep) == "string" then
    self:current_run().task.plans[record.hash] = record.sweep
  elseif record.record == "end" then
    self:current_run().ending = record
  end
end

---@class gpulua.Extent how much of a file is whole
---@field bytes integer
---@field torn integer? the number of a last line that was cut off, and is not among those bytes
---@field open boolean? the last line is whole, but lacks its line feed

---Whether a line that is not JSON is what a killed run leaves of a record, perhaps with a line end from an editor.
---@param line string
---@param problem string
---@param begun boolean whether records have come before it
---@return boolean
local function is_torn(line, problem, begun)
  local text = line:match("^%s*(.*%S)")
  local starts_well = ('{"record":"'):sub(1, #text) == text:sub(1, 11)
  if problem:find("end of file expected") then
    return false
  elseif line:sub(-1) ~= "\n" then
    return begun or starts_well
  end
  return (starts_well or begun and text:byte() == ("{"):byte())
    and (text:sub(-1) ~= "}" or problem:find("near end of file") ~= nil)
end

---@param file file* at its start
---@param path string
---@param visit gpulua.Visitor?
---@return gpulua.Extent? extent
---@return string? problem
function Dataset:read(file, path, visit)
  table.insert(self.files, path)
  local splitter, extent, number, begun, damage = lines.splitter(), { bytes = 0 }, 0, false, nil
  repeat
    local chunk, why = file:read(1 << 16)
    if why then
      return nil, ("cannot read %s: %s"):format(path, why)
    elseif number + splitter.size == 0 and chunk and chunk:sub(1, 16):find("\0", 1, true) then
      return nil, path .. " is not UTF-8 text (it is UTF-16, or binary); save it as UTF-8"
    elseif splitter.size > MOST_LINE_BYTES then
      return nil, ("%s:%d: the line is longer than the limit of %d MiB"):format(path, number + 1, MOST_LINE_BYTES >> 20)
    end
    for _, line in ipairs(chunk and splitter:feed(chunk) or { splitter:rest() }) do
      number = number + 1
      local text = line:byte() == 0xEF and line:gsub("^\xEF\xBB\xBF", "") or line
      if text:find("%S") then
        if damage then
          return nil, damage
        end
        local row, runs = self.last, #self.runs
        local problem, unreadable = self:add(text)
        damage = problem and ("%s:%d: %s"):format(path, number, problem)
        if problem and not (unreadable and is_torn(text, problem, begun)) then
          return nil, damage
        elseif visit and not problem then
          local is_tidy = text:byte() == ("{"):byte() and text:sub(-2) == "}\n"
          local run = #self.runs > runs and self.runs[#self.runs].record.record and self.runs[#self.runs] or nil
          visit(is_tidy and text or text:match("^%s*(.*%S)") .. "\n", self.last ~= row and self.last or nil, run)
        end
        begun, extent.torn = true, problem and number
      end
      if not damage then
        extent.bytes, extent.open = extent.bytes + #line, not chunk
      end
    end
  until not chunk
  return extent
end

---Adds a results file.
---@param path string
---@param visit gpulua.Visitor?
---@param may_be_empty boolean? whether such a file stands for a task that was cut short
---@return string? problem
function Dataset:load(path, visit, may_be_empty)
  local file <close>, why = io.open(path, "rb")
  if not file then
    return "cannot read " .. why
  end
  local runs = #self.runs
  local extent, problem = self:read(file, path, visit)
  if extent and #self.runs == runs and may_be_empty then
    local run = self:add_run {}
    return visit and visit("", nil, run)
  elseif extent and #self.runs == runs then
    return path .. " has no results in it"
  elseif extent and extent.torn then
    io.stderr:write(("gpulua: %s:%d: the last line was cut off, and is left out\n"):format(path, extent.torn))
    self:current_run().ending = nil
  end
  return problem
end

---Whether a run stopped before its script did.
---@param run { ending: table<string, any>? }
---@return boolean
function dataset.is_cut_short(run)
  local ending = run.ending
  return not ending or ending.cut_short == true or type(ending.status) == "number" and ending.status > 128
end

---@param row gpulua.Row
---@return gpulua.Origin
function Dataset:origin_of(row)
  local run = self.run_of[row]
  local found = run.origins[row.device]
  if not found or row.host and row.host ~= found.host then
    found = origin.new(run.record, row.device, row.host)
    run.origins[row.device] = found
  end
  return found
end

---@param row gpulua.Row
---@return string its device, and the model where that is known
function Dataset:device_of(row)
  local model = self:origin_of(row).model
  return model and ("%s (%s)"):format(row.device, model) or row.device
end

---@return boolean
function Dataset:is_merged()
  return #self.tasks > math.max(1, #self.files) or self.tasks[1] ~= nil and self.tasks[1].number ~= nil
end

---Rows that are shown together.
---@class gpulua.Group
---@field device string
---@field file string? only if there are several
---@field rows gpulua.Row[]
---@field label (fun(row: gpulua.Row): string)? where each row was made, if that differs

---A sweep's rows, by device and file. Shards are parts of one whole, so theirs go together for each model.
---@param sweep gpulua.StoredSweep
---@return gpulua.Group[]
function Dataset:groups(sweep)
  local groups, found, merged = {}, {}, self:is_merged()
  ---@param row gpulua.Row
  ---@return string
  local function label(row)
    return origin.brief(self:origin_of(row))
  end
  for _, row in ipairs(sweep.rows) do
    local run, from, device = self.run_of[row], self:origin_of(row), self:device_of(row)
    local is_share = run.shard.count > 1 and self.tasks[2] ~= nil
    local file = self.files[2] and (run.task.number or not is_share) and run.file or nil
    if is_share then
      local kind = row.device == "host" and "the host device, " or ""
      device = ("%s%s, in %d shards"):format(kind, from.model or "an unknown model", run.shard.count)
    elseif merged then
      device = origin.brief(from) .. device:sub(#row.device + 1)
    end
    local key = device .. "\0" .. (file or "")
    if not found[key] then
      found[key] = { device = device, file = file, rows = {}, label = is_share and label or nil }
      table.insert(groups, found[key])
    end
    table.insert(found[key].rows, row)
  end
  return groups
end

return dataset
