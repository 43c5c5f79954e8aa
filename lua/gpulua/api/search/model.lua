-- The "model" strategy. It gathers candidates, at random and near the best points, and C picks among them.
local native = require "gpulua.native"

local model = {}

-- How many points are looked at for candidates: anywhere, and as changes to the LEADERS best ones.
local RANDOM_LOOKS, NEARBY_LOOKS, LEADERS = 600, 1200, 16
-- A change moves a point on up to this many dimensions.
local MAX_MOVES = 3
-- The model's cost grows with the square of its points, so it gets only the best ones and the latest.
local MAX_BEST, MAX_LATEST = 250, 150

---A point that has been tried.
---@class gpulua.Trial
---@field key string among its gpulua.Choices
---@field row gpulua.Row
---@field cost number lower is better; infinite for a row with no figure

---Returns the trials' places from the best on, and the rank of each as a share. Equal costs have one rank.
---@param trials gpulua.Trial[]
---@param count integer how many of the first to take
---@return integer[] order
---@return number[] ranks by place
local function rank(trials, count)
  local order, ranks, first = {}, {}, 1
  for i = 1, count do
    order[i] = i
  end
  table.sort(order, function(a, b)
    return trials[a].cost < trials[b].cost or trials[a].cost == trials[b].cost and a < b
  end)
  for last = 1, count do
    if last == count or trials[order[last + 1]].cost ~= trials[order[last]].cost then
      for i = first, last do
        ranks[order[i]] = (first + last - 1) / (2 * count)
      end
      first = last + 1
    end
  end
  return order, ranks
end

---Returns another position on a dimension. On an ordered one, a step is as likely to be about 1 as about 2, 4 or 8.
---@param dimension gpulua.Dimension
---@param position integer
---@param draw gpulua.Draw
---@return integer
local function moved(dimension, position, draw)
  local size = dimension.size
  local reach = dimension.powers and 1 << draw(math.floor(math.log(size, 2)) + 1) or size
  local step = (1 + draw(reach)) * (2 * draw(2) - 1)
  return (position + step >= 0 and position + step < size) and position + step or draw(size)
end

---Adds candidates that differ from a leader on a few dimensions, by a step or by having another leader's value.
---@param candidates string[]
---@param space gpulua.Choices
---@param leaders gpulua.Positions[] the best first
---@param draw gpulua.Draw
local function add_nearby(candidates, space, leaders, draw)
  local list, seen, positions = space.dimensions, {}, {}
  for _, key in ipairs(candidates) do
    seen[key] = true
  end
  for _ = 1, leaders[1] and NEARBY_LOOKS or 0 do
    table.move(leaders[1 + draw(1 + draw(#leaders))], 1, #list, 1, positions)
    for _ = 0, draw(MAX_MOVES) do
      local i, other = 1 + draw(#list), leaders[1 + draw(2 * #leaders)]
      positions[i] = other and other[i] ~= positions[i] and other[i] or moved(list[i], positions[i], draw)
    end
    local key = space:key(positions)
    if not (seen[key] or space.tried[key]) then
      candidates[#candidates + 1], seen[key] = space:allows(positions) and key or nil, true
    end
  end
end

---Returns the keys of the next points to try.
---@param space gpulua.Choices
---@param trials gpulua.Trial[]
---@param known integer how many of the first trials it goes by
---@param count integer
---@param draw gpulua.Draw
---@return string[]
function model.propose(space, trials, known, count, draw)
  local candidates = space:draw(draw, count, RANDOM_LOOKS)
  if not (candidates[1] and space.dimensions[1]) then
    return candidates
  end
  local order, all_ranks = rank(trials, known)
  local leaders, keys, ranks = {}, {}, {}
  for i, place in ipairs(order) do
    leaders[i] = i <= LEADERS and space:positions(trials[place].key) or nil
    if i <= MAX_BEST or place > known - MAX_LATEST then
      keys[#keys + 1], ranks[#ranks + 1] = trials[place].key, all_ranks[place]
    end
  end
  add_nearby(candidates, space, leaders, draw)
  local packed = table.concat(keys) .. table.concat(candidates)
  local picked = {}
  for i, place in ipairs(native.pick_points(space.dimensions, packed, ranks, math.min(count, #candidates))) do
    picked[i] = candidates[place]
  end
  return picked
end

return model
