-- A recording's memory on the GPU. It is cut into pieces at the addresses that the arguments point to, since an
-- allocator may keep many arrays in one allocation. Between calls it holds the state that the next call starts from.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local parameters = require "gpulua.api.recording.parameters"

local memory = {}

local ALIGNMENT = 256

---@class gpulua.ArgumentPointer
---@field argument integer
---@field at integer its offset in that argument
---@field region gpulua.RecordedRegion
---@field address integer as it was in the program
---@field name string
---@field element string? the type that it points to

---@class gpulua.Piece
---@field region gpulua.RecordedRegion
---@field offset integer in the region
---@field name string
---@field element string? the type of its elements, if that is known
---@field is_argument boolean? whether an argument points to it
---@field live gpulua.Buffer the bytes that kernels use
---@field shown gpulua.Buffer the script's view of those
---@field start gpulua.Buffer a copy of them, from before the last call
---@field expected gpulua.Buffer? what the program's launch left there, if it changed them
---@field left gpulua.Buffer? what the script's own call has left there, if it changed them

---@class gpulua.RecordedMemory
---@field context gpulua.Context
---@field pieces gpulua.Piece[] the arguments' first
---@field whole table<gpulua.RecordedRegion, gpulua.Buffer>
---@field by_region table<gpulua.RecordedRegion, gpulua.Piece[]> in the order of their offsets
---@field package owned any[] handles to close
local Memory = {}
Memory.__index = Memory

---@param context gpulua.Context
---@return gpulua.RecordedMemory
function memory.new(context)
  return setmetatable({ context = context, pieces = {}, whole = {}, by_region = {}, owned = {} }, Memory)
end

---Returns the region that holds an address of the program's. A variable comes before an allocation that it lies in.
---@param regions gpulua.RecordedRegion[]
---@param address integer
---@return gpulua.RecordedRegion?
function memory.region_at(regions, address)
  for _, region in ipairs(address >> 32 ~= 0 and regions or {}) do
    if address >= region.address and address - region.address < region.bytes then
      return region
    end
  end
end

---Reserves the regions' addresses. That needs no context, and a new one might take some of them.
---@param device gpulua.Device
---@param regions gpulua.RecordedRegion[]
function memory.reserve(device, regions)
  local ranges = {}
  for _, region in ipairs(regions) do
    ranges[#ranges + 1] = region.kind ~= "variable" and { region.address, region.bytes } or nil
  end
  native.reserve(device, ranges)
end

---Has a handle closed with the memory.
---@generic T
---@param handle T
---@return T
function Memory:own(handle)
  self.owned[#self.owned + 1] = handle
  return handle
end

function Memory:close()
  for _, piece in ipairs(self.pieces) do
    self:own(piece.left)
  end
  for i = #self.owned, 1, -1 do
    table.remove(self.owned, i):close()
  end
end

---Allocates room for a copy: on the GPU, or else on the host.
---@param bytes integer
---@return gpulua.Buffer
function Memory:allocate(bytes)
  local fits, made = pcall(self.context.alloc, self.context, "u8", bytes)
  return native.make_internal(fits and made or self.context:alloc("u8", bytes, { memory = "pageable" }))
end

---@param bytes gpulua.Buffer
---@return gpulua.Buffer copy which the caller closes
function Memory:copy_of(bytes)
  return self:allocate(#bytes):copy_from(bytes)
end

---Allocates each region at its reserved address, and finds each variable in the kernel's module.
---@param regions gpulua.RecordedRegion[]
---@param kernel gpulua.Kernel
function Memory:place(regions, kernel)
  for _, region in ipairs(regions) do
    local whole
    if region.kind == "variable" then
      whole = self:own(native.variable_of(kernel, region.symbol))
    else
      local kind = region.kind == "pinned" and "pinned" or "device"
      whole = self:own(native.allocate_at(self.context, region.address, region.bytes, kind))
    end
    if not whole or #whole ~= region.bytes then
      check.fail("its kernel.cubin has no variable %s of %d bytes", region.symbol, region.bytes)
    end
    self.whole[region] = whole
  end
end

---@param region gpulua.RecordedRegion
---@param offset integer
---@param name string
---@return gpulua.Piece
function Memory:piece_at(region, offset, name)
  local pieces = self.by_region[region] or {}
  local at = 1
  while pieces[at] and pieces[at].offset < offset do
    at = at + 1
  end
  if not pieces[at] or pieces[at].offset ~= offset then
    table.insert(pieces, at, { region = region, offset = offset, name = name })
    self.by_region[region], self.pieces[#self.pieces + 1] = pieces, pieces[at]
  end
  return pieces[at]
end

---@param regions gpulua.RecordedRegion[]
---@param pointers gpulua.ArgumentPointer[]
function Memory:cut(regions, pointers)
  for _, pointer in ipairs(pointers) do
    local piece = self:piece_at(pointer.region, pointer.address - pointer.region.address, pointer.name)
    piece.is_argument, piece.element = true, piece.element or pointer.element
  end
  local total = 0
  for _, region in ipairs(regions) do
    local name = region.symbol and native.demangle(region.symbol) or ("memory at 0x%x"):format(region.address)
    self:piece_at(region, 0, name)
    for i, piece in ipairs(self.by_region[region]) do
      local bytes = (self.by_region[region][i + 1] or { offset = region.bytes }).offset - piece.offset
      local size = piece.element and parameters.size_of(piece.element) or 1
      piece.element = (region.address + piece.offset) % size == 0 and bytes >= size and piece.element or nil
      piece.live = self:own(native.view(self.whole[region], piece.offset, "u8", bytes))
      piece.shown = self:own(native.view(piece.live, 0, piece.element or "u8", nil, piece.name))
      total = total + bytes + -bytes % ALIGNMENT
    end
  end
  local store, used = self:own(self:allocate(total)), 0
  for _, piece in ipairs(self.pieces) do
    piece.start, used = self:own(store:slice(used, #piece.live)), used + #piece.live + -#piece.live % ALIGNMENT
  end
end

---@param pointer gpulua.ArgumentPointer
---@return gpulua.Buffer
function Memory:buffer_at(pointer)
  return self:piece_at(pointer.region, pointer.address - pointer.region.address, pointer.name).shown
end

---Takes the memory as it is now for the start of the next calls. What the script's last call left is undone first,
---unless the script has written to that piece since.
function Memory:save_start()
  for _, piece in ipairs(self.pieces) do
    local left <close> = piece.left
    piece.left = nil
    if left and not native.difference(piece.live, left) then
      piece.live:copy_from(piece.start)
    else
      piece.start:copy_from(piece.live)
    end
  end
end

---Puts the start back.
function Memory:restore()
  for _, piece in ipairs(self.pieces) do
    piece.live:copy_from(piece.start)
  end
end

return memory
