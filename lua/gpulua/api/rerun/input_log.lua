-- The data files that a script reads. Each gets an `input` record, so that a restart or --resume can tell that one has
-- changed. Files that a sweep's points write, themselves or through a command, are not followed.
local check = require "gpulua.util.check"
local input_files = require "gpulua.results.input_files"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local sources = require "gpulua.util.sources"

local input_log = {}

-- An empty file is a marker, and no data.
local EMPTY = native.hash("")

---@class gpulua.InputLog
---@field session gpulua.RunSession
---@field recorded table<string, string|false> this process's last record of each path: its hash, or false if written
---@field stamps table<string, string> of the files as they were last hashed
---@field own table<string, boolean> the real paths that are not followed: the run's output, and what a point writes
---@field written table<string, boolean> the real paths that the top level has written
---@field began integer the file time at which this process did
---@field has_run_command boolean?
---@field stdin_at integer? where the standard input began, until it has been read
local InputLog = {}
InputLog.__index = InputLog

---@param session gpulua.RunSession
---@return gpulua.InputLog
function input_log.new(session)
  local self = { session = session, recorded = {}, stamps = {}, own = {}, written = {} }
  self.began, self.stdin_at = native.file_time(), session.stdin_at
  for _, path in ipairs(session.outputs) do
    self.own[path] = true
  end
  return setmetatable(self, InputLog)
end

---@param path string as sources.portable gives it
---@return table? record the last that an earlier process wrote for the path
function InputLog:earlier(path)
  return self.session.previous and self.session.previous.data.tasks[1].inputs[path]
end

---Writes a record, unless the last one of that path says the same.
---@param path string
---@param hash string|false
---@param name string?
function InputLog:record(path, hash, name)
  local last, earlier = self.recorded[path], self:earlier(path)
  if last == nil and earlier then
    last = earlier.hash or false
  end
  self.recorded[path] = hash
  if last ~= hash then
    local fields = { path = path, name = name, hash = hash or nil, written = not hash or nil }
    self.session:add_record(records.line("input", records.plain(fields, "input")))
  end
end

---@param real string
---@return string
local function path_of(real)
  return require("gpulua.util.strings").to_utf8(sources.portable(real))
end

---@param real string the real path of a file that the script writes
function InputLog:write(real)
  if not self.own[real] then
    self.own[real], self.written[real], self.stamps[real] = self.session.in_sweep, true, nil
    self:record(path_of(real), false)
  end
end

---Notes that the script has run a command, which may have written files.
function InputLog:command()
  self.has_run_command = true
end

---Ends the run if a file differs from what the previous rows were made of. One that only this process has read, or that
---it has made itself, ends the run at the next of those rows, unless they were made from the same bytes.
---@param name string
---@param path string
---@param hash string
---@param is_made boolean
function InputLog:compare_with_earlier(name, path, hash, is_made)
  local session, earlier = self.session, self:earlier(path)
  if not session.previous or earlier and not earlier.hash and not is_made then
    return
  elseif earlier and not is_made and earlier.hash ~= hash then
    session.channel.refuse(("the input %s has changed"):format(name))
  elseif not session.in_sweep and hash ~= EMPTY and not session.previous:may_have_read(hash) then
    local format = earlier and "the input %s has changed" or "the script now reads %s, which it did not"
    session.novelty = session.novelty or format:format(name)
  end
end

---Notes that the script has found no file at a path. If an earlier top level read one there, that is a change.
---@param name string
function InputLog:miss(name)
  local session, path = self.session, path_of(native.resolve(name))
  local earlier = self.recorded[path] == nil and not session.in_sweep and self:earlier(path)
  if earlier and earlier.hash and earlier.hash ~= EMPTY then
    session.novelty = session.novelty or ("the input %s is gone"):format(name)
  end
end

---Records the standard input once the script has read from it, if it is a file.
function InputLog:check_stdin()
  if self.stdin_at and io.stdin:seek() ~= self.stdin_at then
    self.stdin_at = nil
    self:read(native.real_path("/dev/stdin") or "", "/dev/stdin")
  end
end

---@param real string the real path of a file that the script reads
---@param name string the path as the script gave it
function InputLog:read(real, name)
  local stamp, time = sources.stamp(real)
  if not stamp or self.own[real] or self.stamps[real] == stamp or real:find("^/proc/") or real:find("^/sys/") then
    return
  end
  local is_made = self.written[real] or self.has_run_command == true and time >= self.began
  if is_made and self.session.in_sweep and not self.written[real] then
    self:write(real)
    return
  end
  local path, hash = path_of(real), input_files.hash(real, not (self.session.outputs[1] or is_made))
  self.stamps[real] = stamp
  if not hash then
    return
  elseif self.recorded[path] == nil or is_made then
    self:compare_with_earlier(name, path, hash, is_made)
  elseif self.recorded[path] ~= hash and not self.session.recent then
    check.notice("warning: %s has changed while the script runs, so its rows come from different versions", name)
  end
  self:record(path, hash, name)
end

return input_log
