-- buffer:sum, :min and :max. One kernel leaves a result for each block, and a second reduces those.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local operands = require "gpulua.api.buffers.operands"
local own_kernels = require "gpulua.api.buffers.own_kernels"

local reduce = {}

-- These fix the order of a sum's additions, so they must not depend on the device.
local BLOCK, PACKETS, PACKET_BYTES, MAX_BLOCKS = 256, 4, 16, 4096
-- The type of a result, by the first letter of the element's.
local RESULTS = { i = "i64", u = "u64", f = "f64", b = "f64" }

local KERNEL = [[
extern "C" __global__ void %s(const void *data, long long count, void *results) {
  using namespace gpulua_data;
  reduce<gpulua_data::%s, %d, %d>((const %s *)data, count, (%s *)results);
}
]]

---@param buffer gpulua.Buffer
---@param operation string
---@param result string the result's type
---@return gpulua.Kernel[] kernels for the elements, and for the blocks' results
local function kernels_for(buffer, operation, result)
  return own_kernels.cached(buffer, operation .. " " .. buffer.type, function(context)
    local first, second = "gpulua_" .. operation, "gpulua_" .. operation .. "_blocks"
    local code = KERNEL:format(first, operation, BLOCK, PACKETS, buffer.type, result)
      .. KERNEL:format(second, operation, BLOCK, PACKETS, result, result)
    return { own_kernels.compile(context, "reduce.h", code, first, second) }
  end)
end

---@param buffer gpulua.Buffer
---@param result string the result's type
---@return { blocks: gpulua.Buffer, total: gpulua.Buffer }
local function scratch_for(buffer, result)
  return own_kernels.cached(buffer, result, function(context)
    return {
      blocks = native.make_internal(context:alloc(result, MAX_BLOCKS)),
      total = native.make_internal(context:alloc(result, 1, { memory = "pinned" })),
    }
  end)
end

---@param operation "sum"|"min"|"max"
---@param buffer gpulua.Buffer
---@param options gpulua.OnStream?
---@return number
local function run(operation, buffer, options)
  operands.check_scalar(buffer.type, "the buffer")
  local stream, result = operands.check_stream(buffer, options), RESULTS[tostring(buffer.type):sub(1, 1)]
  if #buffer == 0 then
    return operation ~= "sum" and check.fail("an empty buffer has no %s", operation) or result == "f64" and 0.0 or 0
  end
  local kernels, scratch = kernels_for(buffer, operation, result), scratch_for(buffer, result)
  local blocks = math.min(MAX_BLOCKS, (buffer.bytes - 1) // (BLOCK * PACKETS * PACKET_BYTES) + 1)
  local temporaries <close> = operands.temporaries(buffer.context, stream)
  return native.buffer_operation("reduce", buffer, stream, function()
    local data = operands.is_reachable(buffer, buffer.context) and buffer or temporaries:copy_of(buffer)
    kernels[1]:launch({ grid = blocks, block = BLOCK, stream = stream }, data, #data, scratch.blocks)
    kernels[2]:launch({ grid = 1, block = BLOCK, stream = stream }, scratch.blocks, blocks, scratch.total)
    return scratch.total:get(0, 1, { stream = stream or buffer.context.default_stream })[1]
  end)
end

for _, operation in ipairs { "sum", "min", "max" } do
  ---@param buffer gpulua.Buffer
  ---@param options gpulua.OnStream?
  ---@return number
  reduce[operation] = function(buffer, options)
    return run(operation, buffer, options)
  end
end

return reduce
