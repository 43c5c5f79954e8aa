-- The files that a script has gpulua write: save_npy, gpu.plot and dot.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local own_files = require "gpulua.util.own_files"
local run_session = require "gpulua.api.run_session"
local whole_file = require "gpulua.util.whole_file"

local files = {}

---Writes a file whole. Fails, and leaves the file as it was, if that cannot be done or it is someone else's.
---@param path string
---@param kind string? one of those in own_files.lua; nil replaces any file
---@param content gpulua.Content
function files.save(path, kind, content)
  path = native.expand(path)
  if kind and not native.may_overwrite() and not own_files.examine(path, kind) then
    check.fail("%s", own_files.refusal(path))
  end
  local channel = run_session.current.channel
  if channel and channel.announce_draft then
    channel.announce_draft(path)
  end
  local problem = whole_file.save(path, content)
  check.or_fail(not problem, problem)
  require("gpulua.api.inputs").note_write(path)
end

---As `save`, for a file whose contents are one shard's or one GPU's. If another of those has written it, or is doing
---so, this one's goes beside it.
---@param writer string? as the contents name it
---@param path string
---@param kind string
---@param bytes string
function files.save_as(writer, path, kind, bytes)
  local lock <close> = writer and require("gpulua.util.file_lock").take(native.resolve(path)) or nil
  local last = writer and select(2, own_files.examine(path, kind))
  if writer and (not lock or last and last ~= writer) then
    local other = require("gpulua.util.output_paths").with_word(path, writer)
    check.notice("%s is another shard's or GPU's, so this one's goes to %s", path, other)
    path = other
  end
  files.save(path, kind, bytes)
end

---The `dot` of a graph or a flow.
---@param path string?
---@param labels string[]
---@param edges integer[]
---@return string
function files.dot(path, labels, edges)
  check.optional(path, "string", "the path")
  local text = require("gpulua.views.dot").text(labels, edges)
  if path then
    files.save(path, "dot", text)
  end
  return text
end

return files
