-- Merges the records that the children of --device all send into those of one run.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local records = require "gpulua.results.records"

local record_merger = {}

---@class gpulua.RecordMerger
---@field gpus gpulua.DeviceFacts[]
---@field endings table<string, { status: integer?, cut_short: boolean? }> by device
---@field rows integer how many have come
---@field seen table<string, integer> how often each record has come, and each row by its identity
---@field held table<string, string> rows on the host that may yet fail, by identity
---@field order string[] the identities of all that were ever held
---@field warned table<string, boolean> the devices on which rows have come twice
local Merger = {}
Merger.__index = Merger

---@param gpus gpulua.DeviceFacts[]
---@return gpulua.RecordMerger
function record_merger.new(gpus)
  local endings = {}
  for _, device in ipairs(gpus) do
    endings[device.id] = { cut_short = true } -- until its end record comes
  end
  local self = { gpus = gpus, endings = endings, rows = 0, seen = {}, held = {}, order = {}, warned = {} }
  return setmetatable(self, Merger)
end

---Keeps one of the rows that several children make for the same point and device. A row on the host is held until
---every child has sent it, so that if any has failed, the files get the failure.
---@param self gpulua.RecordMerger
---@param row gpulua.Row
---@param line string
---@return string? line for the shared files
local function add_row(self, row, line)
  local identity = records.key(row.sweep, row.point) .. row.device
  local times = (self.seen[identity] or 0) + 1
  self.seen[identity], self.rows = times, self.rows + 1
  if times > 1 and not self.warned[row.device] then
    self.warned[row.device] = true
    check.notice("several processes make the same rows on %s, and one of each is kept", row.device)
  end
  local first = times == 1 and line or self.held[identity]
  if first and row.device == "host" and row.status ~= "failed" and times < #self.gpus then
    self.held[identity], self.order[#self.order + 1] = first, times == 1 and identity or nil
    return nil
  end
  self.held[identity] = nil
  return first and (row.status == "failed" and line or first)
end

---Takes a child's record. Every child sends the same run, sweep and source records, so only the first is kept.
---@param id string the child's device
---@param line string
---@return string? line for the shared files
function Merger:add(id, line)
  local record = assert(native.from_json(line))
  local identity = record.record == "run" and "run" or line
  if record.record == "row" then
    return add_row(self, record, line)
  elseif record.record == "end" then
    self.endings[id] = { status = record.status, cut_short = record.cut_short }
    return nil
  elseif record.record == "retract" and not self.seen[line] then
    self.seen[records.key(record.sweep, record.point) .. record.device] = nil
  elseif record.record == "run" then
    record.record, record.device, record.devices = nil, "all", self.gpus
    line = records.line("run", record)
  end
  self.seen[identity] = (self.seen[identity] or 0) + 1
  return self.seen[identity] == 1 and line or nil
end

---@return string[] lines of the rows that are still held, because some child never sent them
function Merger:rest()
  local lines = {}
  for _, identity in ipairs(self.order) do
    lines[#lines + 1] = self.held[identity]
  end
  return lines
end

return record_merger
