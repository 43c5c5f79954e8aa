-- Notices when the top level reads a buffer that the points of an earlier process may have written. gpulua cannot see
-- what a kernel did, so that is any buffer from before the sweep's end that the script has not overwritten since.
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local old_buffers = {}

---@type { serial: integer, fresh: table<integer, boolean>, on_read: function }?
local watched

---@param buffer any
---@return integer? serial of its memory, if it is a buffer that is watched
local function old_serial(buffer)
  local serial = native.serial_of(buffer)
  return serial and watched and serial <= watched.serial and not watched.fresh[serial] and serial or nil
end

---Has a method of buffers call `note` first, with its arguments.
---@param names string[]
---@param note fun(buffer: any, ...: any)
local function before(names, note)
  local methods = native.members().buffer
  for _, name in ipairs(names) do
    local original = methods[name] --[[@as function]]
    methods[name] = function(...)
      if not sources.is_own(debug.getinfo(2, "S")) then
        note(...)
      end
      return original(...)
    end
  end
end

local function wrap_methods()
  ---@param buffer any
  local function note_read(buffer)
    local serial = old_serial(buffer)
    if watched and serial then
      watched.on_read(buffer, serial)
    end
  end
  before({ "at", "get", "get_bytes", "to", "sum", "min", "max" }, note_read)
  before({ "copy_from" }, function(_, source)
    note_read(source)
  end)
  before({ "fill", "random", "assign", "set", "set_bytes", "copy_from" }, function(buffer)
    local serial = old_serial(buffer)
    if watched and serial then
      watched.fresh[serial] = true
    end
  end)
  -- The last wrapper runs first, so this one sees a buffer that assign both reads and overwrites.
  before({ "assign" }, function(_, _, variables)
    for _, value in pairs(type(variables) == "table" and variables or {}) do
      note_read(value)
    end
  end)
end

---Watches every buffer that exists now.
---@param on_read fun(buffer: gpulua.Buffer, serial: integer)
function old_buffers.watch(on_read)
  if not watched then
    wrap_methods()
  end
  watched = { serial = native.last_serial(), fresh = {}, on_read = on_read }
end

return old_buffers
