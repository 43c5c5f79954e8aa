-- --shard: which of a sweep's points are this run's.
local sources = require "gpulua.util.sources"

local shard = { MAX_COUNT = 1000000 }

---@class gpulua.Shard
---@field index integer from 0
---@field count integer

---@type gpulua.Shard
shard.WHOLE = { index = 0, count = 1 }

---@param index any an integer, or its digits
---@param count any
---@return gpulua.Shard? shard nil if there is no such shard
function shard.new(index, count)
  index, count = math.tointeger(index) or -1, math.tointeger(count) or 0
  return index >= 0 and index < count and count <= shard.MAX_COUNT and { index = index, count = count } or nil
end

---Returns a run record's shard. A record with none, or with a malformed one, stands for the whole.
---@param record table<string, any>
---@return gpulua.Shard
function shard.of_record(record)
  local stored = type(record.shard) == "table" and record.shard or {}
  return shard.new(stored.index or 0, stored.count) or shard.WHOLE
end

---@param self gpulua.Shard
---@return string
function shard.text(self)
  return ("%d/%d"):format(self.index, self.count)
end

---Returns the places of a shard's points. The points are dealt out in rounds, one to each shard. Each round starts at
---a pseudo-random shard, since with any fixed step some axis would give a shard only one value. The seed is the first
---point, or all short sweeps would go to the same shards. Resuming and merging rely on this order.
---@param self gpulua.Shard
---@param keys string[] of all the points
---@return integer[] places
function shard.places(self, keys)
  local state, places = sources.hash_number(keys[1] or ""), {}
  for round = 0, (#keys - 1) // self.count do
    state = state * 6364136223846793005 + 1442695040888963407 -- Knuth's generator, whose high bits are the good ones
    local place = round * self.count + (self.index + (state >> 33)) % self.count + 1
    places[#places + 1] = keys[place] and place or nil
  end
  return places
end

return shard
