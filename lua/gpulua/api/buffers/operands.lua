-- Checks the buffers and the streams that assign, to and the reductions are given, and brings buffers within reach.
local check = require "gpulua.util.check"
local native = require "gpulua.native"

local operands = {}

---Returns the size of a scalar type, or fails for any other type.
---@param element gpulua.Type
---@param what string the thing that has the type
---@return integer bytes
function operands.check_scalar(element, what)
  local bits = type(element) == "string" and element:match("^b?[iuf](%d+)[em%d]*$")
  if not bits then
    local format = "%s must have numbers as its elements, not %s; gpu.wrap gives a view of its memory as numbers"
    check.fail(format, what, tostring(element))
  end
  return tonumber(bits) // 8 --[[@as integer]]
end

---Returns the stream of the options, if there is one.
---@param buffer gpulua.Buffer
---@param options gpulua.OnStream?
---@param ... string the other keys that the options may have
---@return gpulua.Stream?
function operands.check_stream(buffer, options, ...)
  native.check_keys(options, { "stream", ... })
  local stream = options and options.stream
  if stream ~= nil and not (getmetatable(stream) == "stream" and native.is_open(stream)) then
    check.fail("stream must be an open stream, got %s", native.describe(stream))
  elseif stream and stream.context ~= buffer.context then
    check.fail("the stream belongs to another context than the buffer")
  end
  return stream
end

---Whether the kernels of a context can use the buffer in place.
---@param buffer gpulua.Buffer
---@param context gpulua.Context
---@return boolean
function operands.is_reachable(buffer, context)
  return buffer.context == context and (buffer.memory ~= "pageable" or context.device.kind == "host")
end

---Temporary buffers in a context's device memory, which close with it. Queued work keeps those that it uses.
---@class gpulua.Temporaries
---@field context gpulua.Context
---@field stream gpulua.Stream?
---@field [integer] gpulua.Buffer
local Temporaries = {}
Temporaries.__index = Temporaries

---@param context gpulua.Context
---@param stream gpulua.Stream?
---@return gpulua.Temporaries
function operands.temporaries(context, stream)
  return setmetatable({ context = context, stream = stream }, Temporaries)
end

---@param buffer gpulua.Buffer
---@return gpulua.Buffer temporary of that type and length
function Temporaries:like(buffer)
  self[#self + 1] = self.context:alloc(buffer.type, #buffer, { name = buffer.name })
  return self[#self]
end

---@param buffer gpulua.Buffer
---@return gpulua.Buffer
function Temporaries:copy_of(buffer)
  return self:like(buffer):copy_from(buffer, { stream = self.stream })
end

function Temporaries:__close()
  for _, buffer in ipairs(self) do
    buffer:close()
  end
end

return operands
