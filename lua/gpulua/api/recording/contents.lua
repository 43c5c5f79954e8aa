-- Fills a recording's memory from its files.
local memory = require "gpulua.api.recording.memory"
local native = require "gpulua.native"

local contents = {}

---Adds views of some extents of a region, in order. Each lies in the buffer of its piece that `of` gives.
---@param self gpulua.RecordedMemory
---@param region gpulua.RecordedRegion
---@param extents gpulua.ByteRange[]
---@param of fun(piece: gpulua.Piece): gpulua.Buffer
---@param views gpulua.Buffer[] to add to
local function add_views(self, region, extents, of, views)
  for _, extent in ipairs(extents) do
    for _, piece in ipairs(self.by_region[region]) do
      local first = math.max(extent[1] - piece.offset, 0)
      local bytes = math.min(extent[1] + extent[2] - piece.offset, #piece.live) - first
      views[#views + 1] = bytes > 0 and of(piece):slice(first, bytes) or nil
    end
  end
end

---Points the words that pointed into variables at where those are now, and keeps the addresses that the loader has set.
---@param self gpulua.RecordedMemory
---@param found gpulua.Manifest
---@param fresh table<gpulua.RecordedRegion, string> the bytes of variables as they were loaded
---@param of fun(piece: gpulua.Piece): gpulua.Buffer? the copy to change
local function relocate(self, found, fresh, of)
  local function update(region, offset, new_word)
    for _, piece in ipairs(self.by_region[region]) do
      local buffer, at = of(piece), offset - piece.offset
      local word = buffer and at >= 0 and at + 8 <= #buffer and new_word(string.unpack("<i8", buffer:get_bytes(at, 8)))
      if buffer and word then
        buffer:set_bytes(word, at)
      end
    end
  end
  for region, bytes in pairs(fresh) do
    for _, extent in ipairs(region.relocated) do
      for at = extent[1], extent[1] + extent[2] - 8, 8 do
        update(region, at, function(old)
          return old ~= 0 and not memory.region_at(found.regions, old) and bytes:sub(at + 1, at + 8)
        end)
      end
    end
  end
  for _, reference in ipairs(found.references) do
    if found.regions[reference[1]] then
      update(found.regions[reference[1]], reference[2], function(old)
        local region = memory.region_at(found.regions, old)
        return region and string.pack("<i8", native.address_of(self.whole[region]) + old - region.address)
      end)
    end
  end
end

---Reads what the memory held before and after the program's launch.
---@param self gpulua.RecordedMemory which has been placed and cut
---@param folder string
---@param found gpulua.Manifest
---@param texels gpulua.Buffer[] which follow the regions in the file
function contents.read(self, folder, found, texels)
  local targets, fresh, changes = {}, {}, {}
  for i, region in ipairs(found.regions) do
    targets[i] = self.whole[region]
    fresh[region] = region.kind == "variable" and region.relocated[1] and targets[i]:get_bytes() or nil
  end
  native.unpack(folder .. "/before.zst", found.before, table.move(texels, 1, #texels, #targets + 1, targets))
  for _, region in ipairs(found.regions) do
    add_views(self, region, region.changed, function(piece)
      piece.expected = piece.expected or self:own(self:copy_of(piece.live))
      return piece.expected
    end, changes)
  end
  local is_read, problem = pcall(native.unpack, folder .. "/after.zst", found.after, changes)
  for _, view in ipairs(changes) do
    view:close()
  end
  if not is_read then
    error(problem, 0)
  end
  for _, copy in ipairs { "live", "expected" } do
    relocate(self, found, fresh, function(piece)
      return piece[copy]
    end)
  end
  for _, piece in ipairs(self.pieces) do
    piece.expected = piece.expected and native.difference(piece.expected, piece.live) and piece.expected or nil
    piece.start:copy_from(piece.live)
  end
end

return contents
