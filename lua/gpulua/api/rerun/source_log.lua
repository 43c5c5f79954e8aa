-- The kernel sources, headers and Lua modules that a run uses. Each gets a `source` record, so that a restart or
-- --resume can tell that one has changed.
local check = require "gpulua.util.check"
local records = require "gpulua.results.records"
local sources = require "gpulua.util.sources"

local source_log = {}

---@class gpulua.SourceLog
---@field session gpulua.RunSession
---@field seen table<string, boolean> by hash and name
---@field file_hashes table<string, string|false> by path; false once a file has had two
local SourceLog = {}
SourceLog.__index = SourceLog

---@param session gpulua.RunSession
---@return gpulua.SourceLog
function source_log.new(session)
  return setmetatable({ session = session, seen = {}, file_hashes = {} }, SourceLog)
end

---@param name string
---@param hash string
---@param path string?
function SourceLog:add(name, hash, path)
  if self.seen[hash .. name] then
    return
  end
  self.seen[hash .. name], path = true, path and sources.portable(path)
  if path then
    local before = self.file_hashes[path]
    if before and before ~= hash then
      check.notice("warning: %s has changed while the script runs, so its rows come from different versions", name)
    end
    self.file_hashes[path] = (before == nil or before == hash) and hash
  end
  local session = self.session
  if session.previous and session.previous.hashes[hash] then
    return
  elseif session.previous and not session.in_sweep and not session.novelty then
    session.novelty = ("the source %s has changed"):format(name == "<source>" and "of a kernel" or name)
  end
  session:add_record(records.line("source", records.plain({ name = name, hash = hash, path = path }, "source")))
end

return source_log
