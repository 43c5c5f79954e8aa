-- NumPy's .npy files: buffer:save_npy and ctx:load_npy.
local check = require "gpulua.util.check"
local dtype = require "gpulua.api.dtype"
local npy_header = require "gpulua.api.npy_header"
local native = require "gpulua.native"

local npy = {}

local MAGIC = "\x93NUMPY"
local CHUNK_BYTES, MAX_HEADER_BYTES = 16 << 20, 1 << 20

---@param buffer gpulua.Buffer
---@return string
local function header_of(buffer)
  local shape = table.concat(buffer.shape, ", ") .. (#buffer.shape == 1 and "," or "")
  local text = ("{'descr': %s, 'fortran_order': False, 'shape': (%s), }"):format(dtype.describe(buffer.type), shape)
  local version = #text < 65000 and 1 or 2
  text = text .. (" "):rep(-(#MAGIC + 2 + 2 * version + #text + 1) % 64) .. "\n"
  return MAGIC .. string.pack("<BBs" .. 2 * version, version, 0, text)
end

---@param buffer gpulua.Buffer
---@param path string
---@param surplus nil
---@return gpulua.Buffer
function npy.save(buffer, path, surplus)
  check.type(path, "string", "the path")
  if surplus ~= nil then
    check.fail("save_npy takes only a path, but also got %s", native.describe(surplus))
  end
  local header, offset = header_of(buffer), 0 ---@type string?, integer
  local kind = not path:lower():find("%.npy$") and "npy" or nil -- a name in .npy says what the file is
  require("gpulua.api.files").save(path, kind, function()
    local size = math.min(CHUNK_BYTES, buffer.bytes - offset)
    local part = header or size > 0 and buffer:get_bytes(offset, size) or nil
    header, offset = nil, header and 0 or offset + size
    return part
  end)
  return buffer
end

---@param character string of Latin-1
---@return string
local function in_utf8(character)
  return utf8.char(character:byte())
end

---@param file file*
---@param path string
---@return { descr: any, fortran_order: boolean, shape: integer[] }
local function read_header(file, path)
  local start, problem = file:read(8)
  if problem then
    check.fail("cannot read %s: %s", path, problem)
  elseif start and start:find("^PK") then
    check.fail("%s is a .npz archive; unzip it, and load one of its .npy files", path)
  elseif not start or #start < 8 or start:sub(1, 6) ~= MAGIC then
    check.fail("%s is not a .npy file", path)
  elseif start:byte(7) < 1 or start:byte(7) > 3 then
    check.fail("%s has .npy version %d; gpulua reads versions 1 to 3", path, start:byte(7))
  end
  local width = start:byte(7) == 1 and 2 or 4
  local field = file:read(width) or ""
  local length = #field == width and string.unpack("<I" .. width, field) or 0
  if length > MAX_HEADER_BYTES then
    check.fail("%s has a header of %d bytes, and the limit is %d", path, length, MAX_HEADER_BYTES)
  end
  local text = file:read(length) or ""
  local header = #text == length and npy_header.read(start:byte(7) < 3 and text:gsub("[\x80-\xFF]", in_utf8) or text)
  if type(header) ~= "table" or type(header.shape) ~= "table" or type(header.fortran_order) ~= "boolean" then
    check.fail("%s has a damaged header", path)
  end
  check.list(header.shape, "number", path .. ": shape")
  return header
end

---Returns a function that converts the file's element at a byte offset to gpulua's layout; nil if the layouts match.
---@param element gpulua.Dtype
---@return (fun(data: string, at: integer): string)?
local function converter(element)
  local size, leaves = dtype.size(element.type), dtype.leaves(element)
  local same = size == element.size
  for _, leaf in ipairs(leaves) do
    same = same and leaf.from == leaf.to and not leaf.swap
  end
  return not same
      and function(data, at)
        local parts, filled = {}, 0
        for i, leaf in ipairs(leaves) do
          local bytes = data:sub(at + leaf.from + 1, at + leaf.from + leaf.size)
          parts[i] = ("\0"):rep(leaf.to - filled) .. (leaf.swap and bytes:reverse() or bytes)
          filled = leaf.to + leaf.size
        end
        return table.concat(parts) .. ("\0"):rep(size - filled)
      end
    or nil
end

---Returns the offset in Fortran order of the element that has this row-major offset.
---@param offset integer
---@param shape integer[]
---@return integer
local function fortran_offset(offset, shape)
  local place = 0
  for i = #shape, 1, -1 do
    place = place * shape[i] + offset % shape[i]
    offset = offset // shape[i]
  end
  return place
end

---@param file file*
---@param buffer gpulua.Buffer
---@param element gpulua.Dtype
---@param transposed boolean
local function read_elements(file, buffer, element, transposed)
  local convert, size, shape = converter(element), dtype.size(element.type), buffer.shape
  local whole = transposed and file:read(#buffer * element.size)
  local step = math.max(1, CHUNK_BYTES // ((convert or transposed) and 64 * size or size))
  for first = 0, #buffer - 1, step do
    local count = math.min(step, #buffer - first)
    local data = whole or file:read(count * element.size)
    if convert or transposed then
      local parts = {}
      for i = 0, count - 1 do
        local at = (transposed and fortran_offset(first + i, shape) or i) * element.size
        parts[i + 1] = convert and convert(data, at) or data:sub(at + 1, at + size)
      end
      data = table.concat(parts)
    end
    buffer:set_bytes(data, first * size)
  end
end

---@param context gpulua.Context
---@param path string
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function npy.load(context, path, options)
  check.type(path, "string", "the path")
  native.check_keys(options, { "name", "memory", "numa" })
  local file <close>, problem = io.open(native.expand(path), "rb") -- which records it as an input
  if not file then
    check.fail("cannot read %s", problem)
  end
  ---@cast file -?
  local header = read_header(file, path)
  local element = dtype.read(header.descr, path)
  local needed, start = element.size + 0.0, file:seek()
  for _, extent in ipairs(header.shape) do
    needed = needed * extent
  end
  local present = start and file:seek("end") - start
  if not present then
    check.fail("%s must be a regular file", path)
  elseif present < needed then
    check.fail("%s is cut short: its shape needs %.0f bytes of data, and it has %d", path, needed, present)
  end
  file:seek("set", start)
  local buffer = context:alloc(element.type, #header.shape > 0 and header.shape or 1, options)
  read_elements(file, buffer, element, header.fortran_order and #header.shape > 1)
  return buffer
end

return npy
