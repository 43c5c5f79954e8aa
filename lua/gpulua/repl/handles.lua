-- How the REPL shows a handle, by its kind. Kinds that are not listed here are shown by tostring.
local card = require "gpulua.views.card"
local strings = require "gpulua.util.strings"

local figure, list = card.figure, card.list

---@type table<string, fun(handle: any): string>
local handles = {}

local FIRST_SCALARS, FIRST_STRUCTS = 8, 3

function handles.device(device)
  local processors = list(figure(device.sm_count), figure(device.clock, "Hz", "up to %s"))
  return card.of(tostring(device), {
    { "compute", device.compute_capability and ("%s (%s)"):format(device.compute_capability, device.arch) },
    { device.kind == "host" and "CPUs" or "multiprocessors", processors },
    { "memory", list(figure(device.memory, "B"), figure(device.bus_width, nil, "%s-bit bus"), device.ecc and "ECC") },
    { "peak bandwidth", figure(device.peak_bandwidth, "B/s") },
    { "L2", figure(device.l2_size, "B") },
    { "driver", device.driver },
    { "NUMA node", figure(device.numa_node) },
    { "uuid", device.uuid },
  })
end

---@param value any
---@param element gpulua.Type of the value, or of an array's items
---@return string
local function element_text(value, element)
  if math.type(value) == "float" then
    return (element == "f64" and "%.10g" or "%.7g"):format(value)
  elseif type(value) ~= "table" then
    return (element == "u64" and "%u" or tostring(element):find("%*$") and "0x%x" or "%d"):format(value)
  end
  local fields, items = value[1] == nil and element.fields, {}
  for i = 1, math.min(#(fields or value), FIRST_SCALARS) do
    local field = fields and fields[i]
    items[i] = field and field.name .. " = " .. element_text(value[field.name], field.type)
      or element_text(value[i], element)
  end
  return "{ " .. table.concat(items, ", ") .. (#(fields or value) > #items and ", ..." or "") .. " }"
end

function handles.buffer(buffer)
  local is_scalar, texts = type(buffer.type) == "string", {}
  local count = math.min(#buffer, is_scalar and FIRST_SCALARS or FIRST_STRUCTS)
  local read, values = pcall(buffer.get, buffer, 0, count)
  for i, value in ipairs(read and values or {}) do
    texts[i] = strings.printable(strings.shorten(element_text(value, buffer.type), 400))
  end
  texts[#texts + 1] = not read and "its elements cannot be read: " .. strings.printable(tostring(values))
    or #buffer > count and ("... %d more"):format(#buffer - count)
    or nil
  local heading = strings.printable(list(tostring(buffer), figure(buffer.bytes, "B")))
  return heading .. (texts[1] and "\n  " or "") .. table.concat(texts, is_scalar and ", " or ",\n  ")
end

function handles.kernel(kernel)
  return card.of(tostring(kernel), {
    { "registers", figure(kernel.registers, nil, "%s per thread") or "not known on the host device" },
    { "shared memory", figure(kernel.shared_bytes, "B", "%s per block, static") },
    { "local memory", figure(kernel.local_bytes, "B", "%s per thread") },
    { "largest block", figure(kernel.max_threads, nil, "%s threads") },
  })
end

handles["counter session"] = function(session)
  local facts, missing = {}, session.missing
  for i, event in ipairs(session.events) do
    facts[i] = { event, missing[event] and "not counted: " .. missing[event] or "counted" }
  end
  return card.of(("%s, in %d pass%s"):format(session, session.passes, session.passes == 1 and "" or "es"), facts)
end

return handles
