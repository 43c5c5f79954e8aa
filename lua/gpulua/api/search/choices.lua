-- The points that one search may try: those of one problem that `where` lets through, in this run's shard. There may be
-- far too many to list, so they are drawn at random.
local axes = require "gpulua.api.axes"
local dimensions = require "gpulua.api.search.dimensions"
local random = require "gpulua.api.search.random"

local choices = { MAX_MISSES = 250000 }

-- The first dimensions, as far as they multiply to this, give each point an index.
local MAX_INDEX = 1 << 62

---@class gpulua.Choices
---@field dimensions gpulua.Dimension[]
---@field tried table<string, boolean> by key
---@field size integer about how many points this shard has, before `where`, up to 2^62
---@field is_listable boolean whether it is small enough for `draw` to look at every point
---@field problem fun(): gpulua.Point gives a new table with the problem's values
---@field package where (fun(point: gpulua.Point): any)?
---@field shard gpulua.Shard
---@field package indexed integer how many dimensions an index covers
---@field package count integer of indices
---@field package format string of a key
local Choices = {}
Choices.__index = Choices

---@param list gpulua.Dimension[]
---@param problem fun(): gpulua.Point
---@param where (fun(point: gpulua.Point): any)?
---@param shard gpulua.Shard
---@return gpulua.Choices
function choices.new(list, problem, where, shard)
  local self = { dimensions = list, problem = problem, where = where, shard = shard, tried = {} }
  self.indexed, self.count = 0, 1
  while list[self.indexed + 1] and list[self.indexed + 1].size <= MAX_INDEX // self.count do
    self.indexed, self.count = self.indexed + 1, self.count * list[self.indexed + 1].size
  end
  self.format, self.size = ("I4"):rep(#list), (self.count - 1) // shard.count + 1
  self.is_listable = self.size <= axes.MAX_POINTS
  return setmetatable(self, Choices)
end

---Returns the positions packed as C takes them.
---@param positions gpulua.Positions
---@return string
function Choices:key(positions)
  return self.format:pack(table.unpack(positions))
end

---@param key string
---@return gpulua.Positions
function Choices:positions(key)
  local positions = { self.format:unpack(key) }
  positions[#positions] = nil
  return positions
end

---@param positions gpulua.Positions
---@return gpulua.Point
function Choices:point(positions)
  return dimensions.fill(self.problem(), self.dimensions, positions)
end

---Returns this shard's index in a round. The indices are dealt out in rounds, one to each shard. Each round starts at a
---pseudo-random shard, since with any fixed step some axis would give a shard only one value.
---@param round integer
---@return integer
function Choices:index_in(round)
  local count = self.shard.count
  return count == 1 and round or round * count + (self.shard.index + random.mix(round) % count) % count
end

---Whether a point is in this shard, and passes `where`.
---@param positions gpulua.Positions
---@return boolean
function Choices:allows(positions)
  if self.shard.count > 1 then
    local index = 0
    for i = self.indexed, 1, -1 do
      index = index * self.dimensions[i].size + positions[i]
    end
    if self:index_in(index // self.shard.count) ~= index then
      return false
    end
  end
  return not self.where or self.where(self:point(positions)) and true or false
end

---Sets the positions of the point with an index. The dimensions that an index does not cover get random ones.
---@param positions gpulua.Positions
---@param index integer
---@param draw gpulua.Draw
function Choices:decode(positions, index, draw)
  local list, indexed = self.dimensions, self.indexed
  for i = 1, #list do
    local size = list[i].size
    positions[i], index = i <= indexed and index % size or draw(size), index // size
  end
end

---Returns the keys of some allowed points that have not been tried. There are fewer than `needed` only if no others are
---left, or if a space that is too large to list has refused MAX_MISSES in a row.
---@param draw gpulua.Draw
---@param needed integer
---@param looks integer it goes on until it has looked at this many points
---@return string[]
function Choices:draw(draw, needed, looks)
  local keys, positions, misses = {}, {}, 0
  for round in random.permutation(self.size, draw) do
    local index = self:index_in(round)
    self:decode(positions, index, draw)
    local key = index < self.count and (not self.where or self.where(self:point(positions))) and self:key(positions)
    if key and not self.tried[key] then
      keys[#keys + 1], misses = key, 0
    end
    looks, misses = looks - 1, misses + 1
    if looks <= 0 and #keys >= needed or misses > choices.MAX_MISSES and not self.is_listable then
      break
    end
  end
  return keys
end

return choices
