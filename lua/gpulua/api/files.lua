-- The files that a script has gpulua write: save_npy, gpu.plot and dot.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local own_files = require "gpulua.util.own_files"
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
  local problem = whole_file.save(path, content)
  check.or_fail(not problem, problem)
  require("gpulua.api.inputs").note_write(path)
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
