-- The .jsonl file that a run appends to. The journal also keeps all of the file's text, so that it can write the file
-- again if that is removed or replaced meanwhile.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local output_paths = require "gpulua.util.output_paths"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"
local whole_file = require "gpulua.util.whole_file"

local journal = {}

---@class gpulua.Journal
---@field target gpulua.Target
---@field texts string[] all that the file should hold
---@field file file*? open for appending
---@field size integer? of that file, as this run has left it
---@field torn_at integer? where a resumed file's last, cut-off line begins, until that has been dropped
---@field withheld boolean? whether the records wait in memory, and an earlier run's file stays, until `release`
---@field relays boolean? whether it leads to another process's journal
---@field problem string? the first write error, after which nothing is written
local Journal = {}
Journal.__index = Journal

---@param path string
---@param size integer
---@return string bytes the file's first ones
local function read_start(path, size)
  local file <close> = sources.open(path, "rb")
  return file and file:read(size) or ""
end

---@return string? problem
function Journal:open()
  local file, why = sources.open(self.target.real_path, "ab")
  if file then
    file:setvbuf("no") -- so that a record is one write
    self.file, self.size = file, file:seek("end")
  end
  return why and "cannot write " .. why
end

---Changes no file. Ends the run if the one to resume cannot be read.
---@param target gpulua.Target which has been claimed
---@param resumed gpulua.Dataset? for --resume: receives the file's records, which stay in the file if it has a row
---@return gpulua.Journal
function journal.new(target, resumed)
  local self, exists = setmetatable({ target = target, texts = {} }, Journal), native.stat(target.real_path) ~= nil
  self.withheld = exists and not resumed
  if exists and resumed then
    local file <close> = check.or_refuse(sources.open(target.real_path, "rb"))
    local extent = check.or_refuse(require("gpulua.results.reader").read(resumed, file, target.path))
    if resumed.last then
      self.texts[1] = read_start(target.real_path, extent.bytes) .. (extent.open and "\n" or "")
      self.torn_at = extent.bytes
      local problem = self:open()
      check.or_refuse(not problem, problem)
    end
  end
  return self
end

---Returns a journal that writes its records to a pipe, for a child of --device all.
---@param pipe file*
---@return gpulua.Journal
function journal.through(pipe)
  local target = { path = "to the process that leads the GPUs", is_stream = true }
  pipe:setvbuf("no")
  return setmetatable({ target = target, texts = {}, file = pipe, relays = true }, Journal)
end

---Whether a file records a run that made no row.
---@param path string
---@return boolean
local function has_no_row(path)
  local text = sources.read(path) or ""
  return text:find('^{"record":"run"') ~= nil and not text:find('"record":"row"', 1, true)
end

---Whether the path still leads to the file that this run has written, and to nothing more or less.
---@return boolean
function Journal:is_intact()
  local identity, size = native.stat(self.target.real_path)
  return self.file ~= nil and identity == native.stat(self.file) and size == self.size
end

---Writes the whole file anew. A file that is there is replaced if it has only a part of these records.
---@param before string? the text that the file should have now, if some of it is to change
---@return string? problem
function Journal:rewrite(before)
  if self.file then
    self.file:close()
  end
  self.file, self.torn_at = nil, nil
  return self.target:save(whole_file.joined(self.texts), function(path)
    local text = before or table.concat(self.texts)
    local found = read_start(path, #text + 1)
    return text:sub(1, #found) == found
  end) or self:open()
end

---Appends to the open file. After a failure, cuts the file back to its last whole record.
---@param text string
---@return string? problem
function Journal:append(text)
  local file = self.file --[[@as file*]]
  local _, why = file:write(text)
  if why and self.size then
    local written = text:sub(1, (select(2, native.stat(file)) or self.size) - self.size)
    process.truncate(file, self.size + #(written:match("^.*\n") or ""))
  end
  self.size = self.size and self.size + #text
  return whole_file.problem(self.target.path, why)
end

---@param text string whole records
---@return string? problem
function Journal:put(text)
  if self.target.is_stream then
    return not self.file and self:open() or self:append(text)
  end
  table.insert(self.texts, text)
  if self.withheld then
    return nil
  end
  local unfinished = (not self.file or self.torn_at) and output_paths.with_word(self.target.real_path, "unfinished")
  if unfinished and has_no_row(unfinished) then
    os.remove(unfinished)
  end
  if not self:is_intact() then
    local was_open = self.file
    local problem = self:rewrite()
    if was_open and not problem and not self.target.diverted then
      check.notice("%s was removed or replaced during the run, and has been written again", self.target.path)
    end
    return problem
  elseif self.torn_at then
    process.truncate(self.file, self.torn_at)
    text, self.size, self.torn_at = self.texts[1]:sub(self.torn_at + 1) .. text, self.torn_at, nil
  end
  return self:append(text)
end

---@param text string whole records
---@return string? problem
function Journal:write(text)
  self.problem = self.problem or self:put(text)
  return self.problem
end

---Lets the next write replace an earlier run's file.
function Journal:release()
  self.withheld = false
end

---Turns rows into `outdated` records, which readers pass over.
---@param is_outdated fun(row: table): boolean
---@return string? problem
function Journal:retract(is_outdated)
  if self.target.is_stream or self.problem then
    return self.problem
  end
  local before = table.concat(self.texts)
  local after = before:gsub("[^\n]+", function(line)
    local record = native.from_json(line) or {}
    local is_retracted = record.record == "row" and is_outdated(record)
    return is_retracted and line:gsub('"record"%s*:%s*"row"', '"record":"outdated"', 1)
  end)
  self.texts = { after }
  self.problem = self:rewrite(before)
  return self.problem
end

---Closes the file, and returns any error: a network file system may report a full disk only now. Records that are
---still withheld go to a file beside the earlier run's, or that would pass for this run's among a cluster's files.
---@return string? problem
function Journal:close()
  if self.withheld then
    local path = output_paths.beside(self.target.real_path, "unfinished", has_no_row)
    check.notice("%s is still the last run's, since this one made no row; its record is in %s", self.target.path, path)
    return whole_file.save(path, whole_file.joined(self.texts))
  end
  return self.file and whole_file.problem(self.target.path, select(2, self.file:close()))
end

return journal
