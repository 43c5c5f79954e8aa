-- What gpulua compare judges of a sweep that was searched. Two searches need not try the same points, so it pairs their
-- best rows, problem by problem.
local ranking = require "gpulua.results.ranking"

local winners = {}

---Returns a problem's best row, or else one that shows why it has none.
---@param rows gpulua.Row[]
---@param sweep gpulua.SweepInfo
---@param better gpulua.Direction?
---@param data gpulua.Dataset
---@return gpulua.Row?
local function winner_of(rows, sweep, better, data)
  return better and ranking.best(rows, sweep, better, data) or rows[1]
end

---Pairs the groups of two datasets: those of one device first, and then the rest in order.
---@param olds gpulua.Group[]
---@param news gpulua.Group[]
---@return { old: gpulua.Group?, new: gpulua.Group? }[]
local function pair_groups(olds, news)
  local found = {}
  for i, new in ipairs(news) do
    found[i] = { new = new }
    for at, old in ipairs(olds) do
      found[i].old = found[i].old or old.device == new.device and table.remove(olds, at) or nil
    end
  end
  for _, pair in ipairs(found) do
    pair.old = pair.old or table.remove(olds, 1)
  end
  for _, old in ipairs(olds) do
    found[#found + 1] = { old = old }
  end
  return found
end

---@param old gpulua.Dataset
---@param new gpulua.Dataset
---@param name string of the sweep, which either may lack
---@param better gpulua.Direction?
---@return { old: gpulua.Row?, new: gpulua.Row? }[]
function winners.pair(old, new, name, better)
  local before, after, found = old.named[name], new.named[name], {}
  local sweep = after or before
  local over = sweep.over or before and before.over or {}
  for _, groups in ipairs(pair_groups(before and old:groups(before) or {}, after and new:groups(after) or {})) do
    local olds, news = groups.old and groups.old.rows or {}, groups.new and groups.new.rows or {}
    for _, rows in ipairs(ranking.by_axes(table.move(olds, 1, #olds, #news + 1, news), over)) do
      local sides = { [old] = {}, [new] = {} }
      for _, row in ipairs(rows) do
        table.insert(sides[old.run_of[row] and old or new], row)
      end
      found[#found + 1] =
        { old = winner_of(sides[old], sweep, better, old), new = winner_of(sides[new], sweep, better, new) }
    end
  end
  return found
end

return winners
