-- The side-by-side table: one row for each work and peer, judged against its target and printed as Markdown.
local units = require "gpulua.util.units"

local scores = {}

---A target is one of these. `faster` bounds the peer's figure over gpulua's, and the others gpulua's over the peer's.
---@class bench.Target
---@field at_most number?
---@field at_least number?
---@field faster number?
---@field within number? of 1, either way

---@class bench.Score: bench.Target
---@field work string
---@field against string
---@field unit string
---@field ours number?
---@field theirs number? none where the peer is absent
---@field failed boolean?

---@param score bench.Score
---@param ratio number
---@return string target
---@return boolean met
local function judge(score, ratio)
  if score.faster then
    return ("%g× as fast"):format(score.faster), 1 / ratio >= score.faster
  elseif score.at_most then
    return ("at most %g"):format(score.at_most), ratio <= score.at_most
  elseif score.at_least then
    return ("at least %g"):format(score.at_least), ratio >= score.at_least
  end
  return ("within %.3g%%"):format(100 * score.within), math.abs(ratio - 1) <= score.within
end

scores.HEADING = "| Work | Against | gpulua | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|---|"

---@param score bench.Score
---@return string
function scores.line(score)
  local ours, theirs = score.ours, score.theirs
  local ratio = ours and theirs and ours / theirs
  local target, met = judge(score, ratio or 1)
  return ("| %s |"):format(table.concat({
    score.work,
    score.against,
    ours and units.format(ours, score.unit) or "",
    theirs and units.format(theirs, score.unit) or score.failed and "failed" or "absent",
    not ratio and "" or score.faster and ("%.3g×"):format(1 / ratio) or ("%.3f"):format(ratio),
    target,
    not ratio and "" or met and "yes" or "**no**",
  }, " | "))
end

---Of several pairs of figures, the one that uses the most of its tolerance.
---@param candidates bench.Score[] each with `within`
---@return bench.Score
function scores.worst(candidates)
  table.sort(candidates, function(one, other)
    return math.abs(one.ours / one.theirs - 1) / one.within > math.abs(other.ours / other.theirs - 1) / other.within
  end)
  return (assert(candidates[1], "the two sides have no figure in common"))
end

return scores
