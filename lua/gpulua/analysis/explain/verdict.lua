-- An explanation's last words: the bottleneck, its line, and what a fix could gain.
local cpp_names = require "gpulua.util.cpp_names"
local diagnosis = require "gpulua.analysis.explain.diagnosis"

local verdict = {}

local NAMES = {
  atomics = "contention on atomics",
  bandwidth = "memory bandwidth",
  barriers = "the barrier",
  compute = "compute throughput",
  imbalance = "a long tail of blocks",
  occupancy = "low occupancy",
  uncoalesced = "uncoalesced access",
}

-- By bottleneck, which of a line's `causes` shows it. Any other bottleneck is put down to the line with most time.
local CAUSES = {
  atomics = "atomic",
  ["bank conflicts"] = "conflicts",
  barriers = "barrier",
  ["double precision"] = "double",
  spills = "local",
  uncoalesced = "uncoalesced",
}

---Returns where a line is, as "file:line" without the folder, or as the offset of an instruction that has no source.
---@param line gpulua.ExplainedLine|gpulua.ExplainedInstruction
---@return string
function verdict.place(line)
  return line.line and ("%s:%d"):format(line.file:match("[^/]*$"), line.line) or ("0x%04x"):format(line.offset)
end

---@param lines gpulua.LineTotals[]
---@param cause string?
---@return gpulua.ExplainedLine?
local function line_with_most(lines, cause)
  local found, most = nil, 0
  for _, each in ipairs(lines) do
    if (each.causes[cause] or 0) > most then
      found, most = each.row, each.causes[cause]
    end
  end
  return found
end

---@param line gpulua.ExplainedLine
---@return string
local function in_words(line)
  return (line.line and "" or "instruction ") .. verdict.place(line)
end

---@param found gpulua.Explanation
---@return string
local function gain_of(found)
  local gain, of_kernel = found.max_speedup, found.kernels and found.kernels[2] and found.kernels[1].max_speedup
  local amount = gain < 2 and ("%.0f%% faster"):format(100 * (gain - 1))
    or (gain < 10 and "%.1f times as fast" or "%.0f times as fast"):format(gain)
  local is_saturated = found.bottleneck == "compute" or found.bottleneck:find("bandwidth")
  local format = is_saturated and " With the same work, %s could get at most %s." or " A fix could make %s at most %s."
  return format:format(of_kernel and "the body" or "it", amount)
end

---@param found gpulua.Explanation
---@param diagnosed gpulua.Diagnosis?
---@param lines gpulua.LineTotals[] the largest share first
---@param why_uncounted string?
---@return string
function verdict.of(found, diagnosed, lines, why_uncounted)
  local cause, top = diagnosed and line_with_most(lines, CAUSES[diagnosed.name]), lines[1] and lines[1].row
  local format = " The largest share of its time, %s, goes to %s."
  local largest = top and not cause and format:format(diagnosis.percent(top.share), in_words(top)) or ""
  if not diagnosed then
    return ("The bottleneck is not known, since nothing could be counted: %s.%s"):format(why_uncounted, largest)
  end
  local longest = found.kernels and found.kernels[2] and found.kernels[1].bottleneck and found.kernels[1].name
  local of = longest and " of " .. cpp_names.shorten((longest:gsub("%b<>", "")), 40) or ""
  local name, at = NAMES[diagnosed.name] or diagnosed.name, cause and " at " .. in_words(cause) or ""
  return ("The likeliest bottleneck%s is %s%s: %s.%s%s"):format(of, name, at, diagnosed.reason, largest, gain_of(found))
end

return verdict
