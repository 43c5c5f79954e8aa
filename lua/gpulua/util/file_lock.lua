-- The lock that a run holds on each of its files. It is on a hidden file beside that one, since the file itself may
-- not exist yet, and is replaced when it is written. The lock ends with the process that took it.
local native = require "gpulua.native"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"

local file_lock = {}

local MAX_NAME_BYTES = 200

---@class gpulua.FileLock
---@field path string
---@field file file*?
---@field owner integer a forked child has a copy, and must not release the lock
local Lock = {}
Lock.__index = Lock

function Lock:release()
  if self.file and self.owner == process.id() then
    if native.stat(self.path) == native.stat(self.file) then
      os.remove(self.path)
    end
    self.file:close()
  end
  self.file = nil
end

Lock.__gc, Lock.__close = Lock.release, Lock.release

---@param real_path string of the file to guard
---@return gpulua.FileLock? lock
---@return string? why the system's reason for a failure; nil if another process has the lock
function file_lock.take(real_path)
  local folder, name = real_path:match("^(.-)([^/]*)$")
  local path = ("%s.%s.lock"):format(folder, #name > MAX_NAME_BYTES and native.hash(name) or name)
  while true do
    local file, why = sources.open(path, "ab")
    if not file then
      return nil, (why --[[@as string]]):sub(#path + 3)
    elseif not process.lock(file) then
      file:close()
      return nil
    elseif native.stat(path) == native.stat(file) then -- or its last holder has just removed it
      return (setmetatable({ path = path, file = file, owner = process.id() }, Lock))
    end
    file:close()
  end
end

return file_lock
