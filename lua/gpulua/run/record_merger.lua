-- Makes one run's records of those that the processes of --device all send.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local records = require "gpulua.results.records"

local record_merger = {}

---@class gpulua.Sieve
---@field gpus gpulua.DeviceFacts[]
---@field endings table<string, { status: integer, cut_short: boolean? }> by device
---@field rows integer how many have come
---@field seen table<string, integer> how often each record has come, and each row by its identity
---@field held table<string, string> rows on the host that may yet fail, by identity
---@field order string[] the identities of all that were ever held
---@field told table<string, boolean> the devices on which rows have come twice
local Sieve = {}
Sieve.__index = Sieve

---@param gpus gpulua.DeviceFacts[]
---@return gpulua.Sieve
function record_merger.new(gpus)
  return setmetatable({ gpus = gpus, endings = {}, rows = 0, seen = {}, held = {}, order = {}, told = {} }, Sieve)
end

---Members may each make the same row on another device. One on the host waits for all of them, so that a failure in
---any is the one that the files get.
---@param self gpulua.Sieve
---@param row gpulua.Row
---@param line string
---@return string? line for the shared files
local function sift_row(self, row, line)
  local identity = records.key(row.sweep, row.point) .. row.device
  local times = (self.seen[identity] or 0) + 1
  self.seen[identity], self.rows = times, self.rows + 1
  if times > 1 and not self.told[row.device] then
    self.told[row.device] = true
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

---Members say the same of their run, sweeps and sources.
---@param id string the member's device
---@param line string
---@return string? line for the shared files
function Sieve:sift(id, line)
  local record = assert(native.from_json(line))
  local identity = record.record == "run" and "run" or line
  if record.record == "row" then
    return sift_row(self, record, line)
  elseif record.record == "end" then
    self.endings[id] = { status = record.status, cut_short = record.cut_short }
    return nil
  elseif record.record == "run" then
    record.record, record.device, record.devices = nil, "all", self.gpus
    line = records.line("run", record)
  end
  self.seen[identity] = (self.seen[identity] or 0) + 1
  return self.seen[identity] == 1 and line or nil
end

---@return string[] lines of the rows that some member never made
function Sieve:rest()
  local lines = {}
  for _, identity in ipairs(self.order) do
    lines[#lines + 1] = self.held[identity]
  end
  return lines
end

return record_merger
