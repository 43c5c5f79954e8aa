-- --shard: which of a sweep's points are this run's.
local native = require "gpulua.native"

local shard = {}

local MAX_SHARDS = 1000000

---@class gpulua.Shard
---@field index integer from 0
---@field count integer

---@type gpulua.Shard
shard.WHOLE = { index = 0, count = 1 }

---@param text string?
---@return gpulua.Shard?
---@return string? problem
function shard.read(text)
  if not text then
    return shard.WHOLE
  elseif text == "auto" then
    local found, problem = require("gpulua.run.launcher").shard()
    if found and (found.count > MAX_SHARDS or found.count < 1) then
      found, problem = nil, ("there are more tasks than the limit of %d"):format(MAX_SHARDS)
    elseif found then
      require("gpulua.util.check").notice("this task is shard %s", shard.text(found))
    end
    return found, problem and ("--shard auto cannot tell this task's share: %s. Give --shard I/N"):format(problem)
  end
  local index, count = text:match("^%s*(%d+)%s*/%s*(%d+)%s*$")
  index, count = math.tointeger(index or "") or -1, math.tointeger(count or "") or 0
  if index < 0 or index >= count or count > MAX_SHARDS then
    return nil, ("--shard takes auto, or I/N with I from 0 to N - 1 and N up to %d, not '%s'"):format(MAX_SHARDS, text)
  end
  return { index = index, count = count }
end

---Whatever a run record has in another form is the whole.
---@param record table<string, any>
---@return gpulua.Shard
function shard.of_record(record)
  local stored = type(record.shard) == "table" and record.shard or {}
  local index, count = math.tointeger(stored.index or "") or 0, math.tointeger(stored.count or "") or 0
  return index >= 0 and index < count and count <= MAX_SHARDS and { index = index, count = count } or shard.WHOLE
end

---@param self gpulua.Shard
---@return string
function shard.text(self)
  return ("%d/%d"):format(self.index, self.count)
end

---The points are dealt out in rounds. Each starts at a pseudo-random shard, since any fixed step is in time with some
---axis. The seed is the first point, or short sweeps would all go the same way. Files that are resumed or merged rely
---on this order.
---@param self gpulua.Shard
---@param keys string[] of all the points
---@return integer[] places of those that are this shard's
function shard.places(self, keys)
  local state, places = tonumber(native.hash(keys[1] or ""):sub(-16), 16), {}
  for round = 0, (#keys - 1) // self.count do
    state = state * 6364136223846793005 + 1442695040888963407 -- Knuth's generator, whose high bits are the good ones
    local place = round * self.count + (self.index + (state >> 33)) % self.count + 1
    places[#places + 1] = keys[place] and place or nil
  end
  return places
end

return shard
