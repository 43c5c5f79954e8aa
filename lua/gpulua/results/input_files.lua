-- The hashes of a run's `input` records, and which of those files has changed.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local input_files = {}

-- A file up to this size is hashed as a source is, and a larger one by a faster method.
local MAX_SMALL_BYTES = 16 << 20

---Returns a file's hash, or nil if it cannot be read.
---@param path string
---@param for_one_run boolean? whether no file will keep the hash, so that a large file's size and time can stand in
---@return string?
function input_files.hash(path, for_one_run)
  local _, size, time = native.stat(path)
  if size and size <= MAX_SMALL_BYTES then
    local bytes = sources.read(path)
    return bytes and sources.hash(bytes)
  elseif size and for_one_run then
    return native.hash(size .. " " .. time)
  end
  local file <close> = size and sources.open(path, "rb") or nil
  return file and native.hash_file(file)
end

---Returns the name of an input that differs from its last record, or nil. One that is gone counts only when the
---script tries to read it (api/rerun/input_log.lua).
---@param data gpulua.Dataset
---@return string?
function input_files.changed(data)
  local inputs = data.tasks[1].inputs
  for _, path in ipairs(check.sorted_keys(inputs)) do
    local input = inputs[path]
    local as_named = type(input.name) == "string" and native.stat(input.name) and input.name
    local found = input.hash and (as_named or sources.find(path))
    local hash = found and input_files.hash(found)
    if hash and hash ~= input.hash then
      return found
    end
  end
end

return input_files
