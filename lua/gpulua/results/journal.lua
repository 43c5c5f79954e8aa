-- A .jsonl file that a run writes. An existing file is locked at once, and no file changes until the first record.
local process = require "gpulua.process"

local journal = {}

---@class gpulua.Journal
---@field path string
---@field file file*?
---@field retained gpulua.Extent? the part of the existing file to keep; nil once the first record is written
---@field problem string? the first write error. Nothing is written after it, so a partial line stays the last
local Journal = {}
Journal.__index = Journal

---@return string? problem
function Journal:open()
  local file, why = io.open(self.path, process.path_kind(self.path) == "other" and "ab" or "a+b")
  if not file then
    return "cannot write " .. why
  end
  self.file = file
  if process.path_kind(self.path) == "file" and not process.lock(file) then
    return ("another gpulua is writing %s"):format(self.path)
  end
end

---@param path string
---@param overwrite boolean?
---@param resumed gpulua.Dataset? for --resume: receives the file's records, which are kept in the file
---@return gpulua.Journal? journal
---@return string? problem
function journal.new(path, overwrite, resumed)
  local self = setmetatable({ path = path, retained = { bytes = 0 } }, Journal)
  if process.path_kind(path) ~= "file" then
    return self
  elseif not overwrite and not resumed then
    return nil, ("%s already exists; pass --resume to complete it, or --overwrite to replace it"):format(path)
  end
  local problem = self:open()
  if resumed and not problem then
    self.file:seek("set")
    self.retained, problem = require("gpulua.results.reader").read(resumed, self.file, path)
  end
  return not problem and self or nil, problem
end

---Returns a journal that writes its records to a pipe, for a child of --device all.
---@param pipe file*
---@return gpulua.Journal
function journal.through(pipe)
  return setmetatable({ path = "to the process that leads the GPUs", file = pipe }, Journal)
end

---Replaces a whole file, unless a run is writing it.
---@param path string
---@param lines string[]
---@return string? problem
function journal.save(path, lines)
  local BATCH = 1000
  local self, problem = journal.new(path, true)
  for first = 1, self and #lines or 0, BATCH do
    problem = problem or self and self:write(table.concat(lines, "", first, math.min(#lines, first + BATCH - 1)))
  end
  return problem or self and self.file and self:close()
end

---Prepares the file for the first record: opens it if it is new, and truncates it to the part to keep.
---@return string? problem
function Journal:begin()
  local is_new = not self.file
  local problem = is_new and self:open() or nil
  if problem or process.path_kind(self.path) ~= "file" then
    return problem
  elseif self.file:seek("end") > 0 and is_new then
    return ("%s has appeared since this run began, and is left as it is"):format(self.path)
  end
  local _, why = process.truncate(self.file, self.retained.bytes)
  return why and ("cannot write %s: %s"):format(self.path, why)
end

---@param text string whole records
---@return string? problem
function Journal:write(text)
  if self.retained then
    self.problem = self:begin()
    text, self.retained = self.retained.open and "\n" .. text or text, nil
  end
  local why = not self.problem and (select(2, self.file:write(text)) or select(2, self.file:flush()))
  self.problem = why and ("cannot write %s: %s"):format(self.path, why) or self.problem
  return self.problem
end

---Closes the file, and returns any error: a network file system may report a full disk only now.
---@return string? problem
function Journal:close()
  local why = select(2, self.file:close())
  return why and ("cannot write %s: %s"):format(self.path, why)
end

return journal
