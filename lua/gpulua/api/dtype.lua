-- NumPy's descriptions of element types, to and from gpulua's.
local check = require "gpulua.util.check"

local dtype = {}

-- The limit on one run of padding, which is small enough that no sum of them overflows.
local MAX_PADDING = 1 << 24
-- The largest struct that gpu.struct takes.
local MAX_BYTES = 1 << 20

-- NumPy's code for each scalar. NumPy has no bfloat16 or fp8, and ml_dtypes saves them as untyped bytes. For E5M2 it
-- writes <f1, which NumPy cannot read back. So gpulua tells E5M2 from E4M3 by the byte order, which one byte never
-- needs.
local codes = {
  i8 = "|i1",
  i16 = "<i2",
  i32 = "<i4",
  i64 = "<i8",
  u8 = "|u1",
  u16 = "<u2",
  u32 = "<u4",
  u64 = "<u8",
  f8e4m3 = "<V1",
  f8e5m2 = ">V1",
  f16 = "<f2",
  bf16 = "<V2",
  f32 = "<f4",
  f64 = "<f8",
}

local names = { b1 = "u8", f1 = "f8e5m2" }
for name, code in pairs(codes) do
  names[code:find("V1") and code or code:sub(2)] = name
end

---@param element gpulua.Type
---@return integer
function dtype.size(element)
  if type(element) == "string" then
    return tonumber((codes[element] or "<u8"):sub(3)) --[[@as integer]]
  end
  return element.size
end

---@param text string
---@return string
local function quoted(text)
  local characters = {}
  if not utf8.len(text) then
    check.fail("the field '%s' cannot be saved, since NumPy needs names in UTF-8", text)
  end
  for _, point in utf8.codes(text) do
    local character = point < 127 and string.char(point) or ""
    characters[#characters + 1] = character:find("[%w_ .-]") and character or ("\\U%08x"):format(point)
  end
  return "'" .. table.concat(characters) .. "'"
end

---Returns a type's `descr` for a .npy header, as a Python literal. A pointer is saved as its address.
---@param element gpulua.Type
---@return string
function dtype.describe(element)
  if type(element) == "string" then
    return ("'%s'"):format(codes[element] or "<u8")
  end
  local parts, at = {}, 0
  ---@param offset integer
  local function pad_to(offset)
    parts[#parts + 1] = offset > at and ("('', '|V%d')"):format(offset - at) or nil
  end
  for _, field in ipairs(element.fields) do
    pad_to(field.offset)
    local shape = field.length and (", (%d,)"):format(field.length) or ""
    parts[#parts + 1] = ("(%s, %s%s)"):format(quoted(field.name), dtype.describe(field.type), shape)
    at = field.offset + dtype.size(field.type) * (field.length or 1)
  end
  pad_to(element.size)
  return "[" .. table.concat(parts, ", ") .. "]"
end

---Where a scalar lies in a file's element and in gpulua's.
---@class gpulua.Leaf
---@field from integer
---@field to integer
---@field size integer
---@field swap boolean

---@class gpulua.Dtype
---@field type gpulua.Type
---@field size integer in the file, where structs may be packed
---@field swap boolean? whether a scalar's bytes are in the other order
---@field members { member: gpulua.Dtype, from: integer }[]? a struct's, with their offsets in the file

---@param code string
---@param path string
---@return gpulua.Dtype
local function read_scalar(code, path)
  local order, kind = code:match("^([<>|=]?)(.*)")
  kind = names[code] and code or kind
  if kind == "c8" or kind == "c16" then
    local part = order .. (kind == "c8" and "f4" or "f8")
    return dtype.read({ { "re", part }, { "im", part } }, path)
  elseif not names[kind] then
    check.fail("%s holds the NumPy type '%s', which is not a number that a buffer can hold", path, code)
  end
  return { type = names[kind], size = dtype.size(names[kind]), swap = order == ">" }
end

---Whether a buffer can hold the struct as the file has it, with every scalar aligned in every element.
---@param members { member: gpulua.Dtype, from: integer }[]
---@param size integer
---@return boolean
local function can_hold(members, size)
  for _, each in ipairs(members) do
    local element = each.member.type
    local alignment = type(element) == "string" and dtype.size(element) or element.alignment
    if dtype.size(element) ~= each.member.size or each.from % alignment ~= 0 or size % alignment ~= 0 then
      return false
    end
  end
  return size <= MAX_BYTES
end

---Returns a struct with the file's offsets and size; or with C's layout, if a device could not read the file's in
---place.
---@param fields table[]
---@param members { member: gpulua.Dtype, from: integer }[]
---@param size integer
---@return gpulua.Struct
local function struct_of(fields, members, size)
  local plain = gpu.struct(fields)
  if not can_hold(members, size) then
    return plain
  end
  local moved = false
  for i, field in ipairs(plain.fields) do
    moved = moved or field.offset ~= members[i].from
    fields[i].offset = moved and members[i].from or nil
  end
  return gpu.struct { size = (moved or size ~= plain.size) and size or nil, table.unpack(fields) }
end

---@param description any a header's parsed `descr`
---@param path string
---@return gpulua.Dtype
function dtype.read(description, path)
  if type(description) == "string" then
    return read_scalar(description, path)
  end
  local fields, members, size = {}, {}, 0
  for _, entry in ipairs(check.list(description or false, "table", path .. ": descr")) do
    local padding = entry[1] == "" and math.tointeger(tostring(entry[2]):match("^.V(%d+)$") or "")
    if padding and padding < MAX_PADDING then
      size = size + padding
    else
      local member, length = dtype.read(entry[2], path), nil
      for _, extent in ipairs(check.list(entry[3], "number", path .. ": a field's shape")) do
        length = (length or 1.0) * extent
      end
      fields[#fields + 1] = { type(entry[1]) == "table" and entry[1][2] or entry[1], member.type, length }
      members[#fields] = { member = member, from = size }
      size = size + member.size * (math.tointeger(length) or 1)
    end
  end
  return { type = struct_of(fields, members, size), size = size, members = members }
end

---@param element gpulua.Dtype
---@return gpulua.Leaf[]
function dtype.leaves(element)
  local leaves = {}

  ---@param part gpulua.Dtype
  ---@param from integer
  ---@param to integer
  local function visit(part, from, to)
    if not part.members then
      leaves[#leaves + 1] = { from = from, to = to, size = part.size, swap = part.swap }
      return
    end
    for i, field in ipairs(part.type.fields) do
      local member, start = part.members[i].member, from + part.members[i].from
      for copy = 0, (field.length or 1) - 1 do
        visit(member, start + copy * member.size, to + field.offset + copy * dtype.size(member.type))
      end
    end
  end

  visit(element, 0, 0)
  return leaves
end

return dtype
