-- Charges a kernel's instructions to the user's source lines.
local blame = require "gpulua.analysis.explain.blame"
local kernel_profile = require "gpulua.analysis.explain.kernel_profile"
local kernel_rows = require "gpulua.analysis.explain.kernel_rows"
local sass = require "gpulua.analysis.explain.sass"

local source_lines = {}

---A row that is being added up.
---@class gpulua.LineTotals
---@field row gpulua.ExplainedLine
---@field stalls table<string, number> samples by reason
---@field causes table<string, number> samples by kind of instruction; also the `uncoalesced` sectors and `conflicts`

---A frame that gets a part of an instruction.
---@class gpulua.Charge
---@field frame gpulua.Frame?
---@field part number
---@field callee string?
---@field within string?

-- The most instructions, and the most lines, that an explanation keeps. That bounds the size of its row.
local MAX_KEPT = 1000

local LIBRARIES = { "/include/c%a*/?cub/", "/include/cub/", "/include/c%a*/?thrust/", "/include/thrust/" }
local SYSTEM = {
  "/targets/[^/]+/include/", "/cuda[-%d.]*/include/", "/nvidia/[^/]+/include/", "^/usr/include/", "/include/cuda/std/",
  "/kernels/runtime/", "/__nv_nvrtc", "<gpulua>$",
}

---@type table<string, integer>
local ranks = {}

---Returns 1 for a user's file, 2 for one of CUB or Thrust, and 3 for the toolkit's other headers and gpulua's own.
---@param file string
---@return integer
local function rank_of(file)
  for rank, patterns in ipairs(not ranks[file] and { {}, LIBRARIES, SYSTEM } or {}) do
    for _, pattern in ipairs(patterns) do
      ranks[file] = ranks[file] or file:find(pattern) and rank
    end
  end
  ranks[file] = ranks[file] or 1
  return ranks[file]
end

---Returns the place of an instruction's innermost frame with the best rank, and that rank.
---@param instruction gpulua.SassInstruction
---@return integer?
---@return number
local function chosen_frame(instruction)
  local chosen, best = nil, math.huge
  for i, frame in ipairs(instruction.frames) do
    if rank_of(frame.file) < best then
      chosen, best = i, rank_of(frame.file)
    end
  end
  return chosen, best
end

---@param frame gpulua.Frame
---@return string
local function key_of(frame)
  return frame.line .. ":" .. frame.file
end

---Returns a function's name with its class or namespace, but no further scopes, result or template arguments.
---@param name string
---@return string
local function brief(name)
  name = name:gsub("%b<>", ""):gsub("%(anonymous namespace%)::", ""):gsub("_INTERNAL_[%w_]+::", ""):gsub("__v%d::", "")
  return name:match("[%w_]+::[^:]+$") or name:match("operator.*") or name:match("%S*$")
end

---@class gpulua.Charger
---@field names table<string, string> the inlined function that each line is in, by key_of
---@field calls table<string, gpulua.CountedInstruction[]> by the function that they call
---@field known table<string, { charges: gpulua.Charge[], rank: number }> what callers_of has returned

local charges_of

---Returns how a function that was not inlined is shared among those of its calls whose source has a better rank.
---@param charger gpulua.Charger
---@param routine string
---@param rank number
---@return { charges: gpulua.Charge[], rank: number }
local function callers_of(charger, routine, rank)
  local key = rank .. routine
  if charger.known[key] then
    return charger.known[key]
  end
  charger.known[key] = { charges = {}, rank = rank } -- which a recursive call finds
  local shared, by_line, total, best = {}, {}, 0, rank
  for _, call in ipairs(charger.calls[routine]) do
    local outer, outer_rank = charges_of(charger, call)
    for _, charge in ipairs(outer_rank < rank and outer or {}) do
      local line, part = key_of(charge.frame), charge.part * (blame.load_of(call) + 1e-3)
      if not by_line[line] then
        local callee = charge.callee or brief(kernel_rows.name_of(routine:match("[^$]*$")))
        by_line[line] = { frame = charge.frame, part = 0, callee = callee, within = charge.within }
        shared[#shared + 1] = by_line[line]
      end
      by_line[line].part, total, best = by_line[line].part + part, total + part, math.min(best, outer_rank)
    end
  end
  for _, charge in ipairs(shared) do
    charge.part = charge.part / total
  end
  table.sort(shared, function(a, b)
    return a.part > b.part
  end)
  charger.known[key] = { charges = shared, rank = best }
  return charger.known[key]
end

---Returns the frames that an instruction is charged to, the largest part first, and their rank.
---@param charger gpulua.Charger
---@param instruction gpulua.SassInstruction
---@return gpulua.Charge[]
---@return number
function charges_of(charger, instruction)
  local frames, routine, at, rank = instruction.frames, instruction.routine, chosen_frame(instruction)
  local callers = rank > 1 and charger.calls[routine] and callers_of(charger, routine, rank)
  if callers and callers.charges[1] then
    return callers.charges, callers.rank
  end
  local callee = at and at > 1 and charger.names[key_of(frames[at - 1])] or nil
  local within = at and at < #frames and charger.names[key_of(frames[at])] or nil
  return { { frame = frames[at], part = 1, callee = callee, within = within } }, rank
end

---@param counts table<string, number>
---@param except string?
---@return string? key of the largest count
local function largest(counts, except)
  local found
  for key, count in pairs(counts) do
    if key ~= except and (not found or count > counts[found] or count == counts[found] and key < found) then
      found = key
    end
  end
  return found
end

---A sample of a warp that issues has the reason "selected", which is no stall unless there is no other.
---@param samples table<string, number>
---@return string?
local function main_stall(samples)
  return largest(samples, "selected") or largest(samples)
end

---@param into table<string, number>
---@param key string?
---@param amount number?
local function add(into, key, amount)
  if key and amount and amount > 0 then
    into[key] = (into[key] or 0) + amount
  end
end

---@param totals gpulua.LineTotals|{ callees: table<string, number> }
---@param each gpulua.CountedInstruction
---@param charge gpulua.Charge
local function add_instruction(totals, each, charge)
  local part, counts, row = charge.part, each.counts, totals.row --[[@as table]]
  for reason, samples in pairs(each.blamed) do
    add(totals.stalls, reason, part * samples)
    add(totals.causes, each.kind, part * samples)
    add(totals.callees, charge.callee or "", part * samples)
  end
  add(row, "sectors", part * (counts.sectors or 0))
  add(row, "excess_sectors", part * ((counts.sectors or 0) - (counts.ideal_sectors or math.huge)))
  add(row, "bank_conflicts", part * ((counts.wavefronts or 0) - (counts.ideal_wavefronts or math.huge)))
  totals.causes.uncoalesced, totals.causes.conflicts = row.excess_sectors, row.bank_conflicts
end

---Returns the instructions to keep, in the order of the code. Of too many, those with the fewest samples are left out.
---@param all gpulua.ExplainedInstruction[]
---@return gpulua.ExplainedInstruction[]
local function kept_instructions(all)
  local ranked, places, kept = table.move(all, 1, #all, 1, {}), {}, {}
  for i, each in ipairs(all) do
    places[each] = i
  end
  table.sort(ranked, function(a, b)
    local first, second = a.share + a.sampled, b.share + b.sampled
    return first > second or first == second and places[a] < places[b]
  end)
  table.move(ranked, 1, math.min(#ranked, MAX_KEPT), 1, kept)
  table.sort(kept, function(a, b)
    return places[a] < places[b]
  end)
  return kept
end

---@param profile gpulua.KernelProfile
---@param listing gpulua.Listing
---@return gpulua.Charger
local function charger_of(profile, listing)
  local charger = { names = {}, calls = {}, known = {} }
  for _, each in ipairs(listing.lines) do
    charger.names[key_of { file = sass.path(each.file), line = each.line }] = each.name and brief(each.name)
  end
  for _, each in ipairs(profile.instructions) do
    if each.name == "CALL" and each.target then
      charger.calls[each.target] = charger.calls[each.target] or {}
      table.insert(charger.calls[each.target], each)
    end
  end
  return charger
end

---Returns the lines that have samples, the largest share first. An instruction with no source is a line of its own. The
---lines have no `text` yet.
---@param profile gpulua.KernelProfile
---@param listing gpulua.Listing
---@return gpulua.LineTotals[]
---@return gpulua.ExplainedInstruction[]
function source_lines.of(profile, listing)
  local charger, by_key, all, lines, instructions = charger_of(profile, listing), {}, {}, {}, {}
  for _, each in ipairs(profile.instructions) do
    local charges = charges_of(charger, each)
    for _, charge in ipairs(charges) do
      local frame = charge.frame
      local key = frame and key_of(frame) or each
      local row = frame and { file = frame.file, line = frame.line } or { offset = each.offset, text = each.text }
      if not by_key[key] then
        by_key[key] = { row = row, stalls = {}, causes = {}, callees = {}, place = #all }
        all[#all + 1] = by_key[key]
      end
      by_key[key].row.within = by_key[key].row.within or charge.within
      add_instruction(by_key[key], each, charge)
    end
    local frame = charges[1].frame or {}
    instructions[#instructions + 1] = (each.name ~= "NOP" or next(each.samples)) and {
      offset = each.offset, text = each.text, file = frame.file, line = frame.line, stall = main_stall(each.blamed),
      share = kernel_profile.sum(each.blamed) / profile.total,
      sampled = kernel_profile.sum(each.samples) / profile.total,
    } or nil
  end
  for _, totals in ipairs(all) do
    local row, callee = totals.row, largest(totals.callees)
    row.share, row.stall = kernel_profile.sum(totals.stalls) / profile.total, main_stall(totals.stalls)
    row.callee, lines[#lines + 1] = callee ~= "" and callee or nil, row.stall and totals or nil
  end
  table.sort(lines, function(a, b)
    return a.row.share > b.row.share or a.row.share == b.row.share and a.place < b.place
  end)
  return table.move(lines, 1, math.min(#lines, MAX_KEPT), 1, {}), kept_instructions(instructions)
end

return source_lines
