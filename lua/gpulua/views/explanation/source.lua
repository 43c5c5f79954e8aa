-- An explanation's lines: the top few, or its whole source with each line's share and machine code.
local card = require "gpulua.views.card"
local cpp_names = require "gpulua.util.cpp_names"
local diagnosis = require "gpulua.analysis.explain.diagnosis"
local strings = require "gpulua.util.strings"
local verdict = require "gpulua.analysis.explain.verdict"

local source = {}

local TOP_LINES, MIN_TOP_SHARE, MIN_SHARE, TEXT_WIDTH = 5, 0.02, 0.0005, 64

---A line of source with what was found at it, or the instructions that have no source.
---@class gpulua.AnnotatedLine
---@field file string?
---@field line integer?
---@field text string
---@field found gpulua.ExplainedLine?
---@field instructions gpulua.ExplainedInstruction[]
---@field begins boolean? whether it follows a gap, or another file

---@param share number?
---@return string empty for next to nothing
function source.share(share)
  return (share or 0) >= MIN_SHARE and diagnosis.percent(share --[[@as number]]) or ""
end

---@param each gpulua.ExplainedLine|gpulua.ExplainedInstruction|nil
---@return string
function source.stall(each)
  local stall = each and each.share >= MIN_SHARE and each.stall or ""
  return stall == "selected" and "issuing" or strings.printable(stall)
end

---Returns what else is known of a line: its functions, and what it wastes.
---@param line gpulua.ExplainedLine?
---@return string
function source.notes(line)
  if not line or line.share < MIN_SHARE then
    return ""
  end
  local excess = (line.excess_sectors or 0) / (line.sectors or 1)
  return card.list(
    line.within and "in " .. cpp_names.shorten(strings.printable(line.within), 32),
    line.callee and "calls " .. cpp_names.shorten(strings.printable(line.callee), 32),
    excess >= 0.1 and diagnosis.percent(excess) .. " of its sectors uncoalesced",
    card.figure(line.bank_conflicts, nil, "%s bank conflicts")
  )
end

---@param text string
---@param line gpulua.ExplainedLine?
---@return string
local function with_notes(text, line)
  local notes = source.notes(line)
  return notes ~= "" and ("%s  [%s]"):format(text, notes) or text
end

---@param text string?
---@return string
local function legible(text)
  return strings.printable(((text or ""):gsub("\t", "    ")))
end

---@param rows string[][]
---@return string
local function joined(rows)
  return (table.concat(strings.aligned(rows), "\n"):gsub(" +%f[\n\0]", ""))
end

---@param found gpulua.Explanation with lines
---@return string
function source.top_lines(found)
  local rows = { { "", "share", "stall", found.lines[1].line and "line" or "offset" } }
  for i, line in ipairs(found.lines) do
    if i <= TOP_LINES and (i == 1 or line.share >= MIN_TOP_SHARE) then
      rows[i + 1] = { "", source.share(line.share), source.stall(line), strings.printable(verdict.place(line)) }
      table.insert(rows[i + 1], with_notes(strings.shorten(legible(line.text), TEXT_WIDTH), line))
    end
  end
  return joined(rows)
end

---Returns the lines of the excerpts in their order, then those whose text is not known, and last a line for the
---instructions that have no source.
---@param found gpulua.Explanation with lines
---@return gpulua.AnnotatedLine[]
function source.annotated(found)
  local annotated, by_key = {}, {}
  ---@param file string?
  ---@param number integer?
  ---@param text string?
  ---@return gpulua.AnnotatedLine
  local function entry(file, number, text)
    local key, last = ("%s:%s"):format(number, file), annotated[#annotated] or {}
    if not by_key[key] then
      local begins = last.file ~= file or not number or last.line ~= number - 1
      by_key[key] = { file = file, line = number, text = legible(text), instructions = {}, begins = begins }
      annotated[#annotated + 1] = by_key[key]
    end
    return by_key[key]
  end
  for _, excerpt in ipairs(found.excerpts) do
    for i, text in ipairs(excerpt.texts) do
      entry(excerpt.file, excerpt.first + i - 1, text)
    end
  end
  for _, line in ipairs(found.lines) do
    if line.line then
      entry(line.file, line.line, line.text).found = line
    end
  end
  for _, each in ipairs(found.instructions) do
    table.insert(entry(each.file, each.line).instructions, each)
  end
  return annotated
end

---@param each gpulua.ExplainedInstruction
---@return string
function source.instruction(each)
  return ("%04x  %s"):format(each.offset, strings.printable(each.text))
end

---@param found gpulua.Explanation
---@param with_sass boolean? whether each line is followed by its instructions
---@return string
function source.text(found, with_sass)
  if not found.lines then
    local why = table.concat(found.warnings, "\n"):match("lines: there are none, ([^\n]*)")
    return why and "There are no lines, " .. why .. "." or "There are no lines. " .. found.verdict
  end
  local rows, files, last_file = {}, {}, nil
  for _, line in ipairs(source.annotated(found)) do
    if line.begins then
      rows[#rows + 1] = { "", "", "", "..." }
      files[#rows], last_file = line.file ~= last_file and strings.printable(line.file or "no source") or nil, line.file
    end
    if line.line then
      local share = source.share(line.found and line.found.share)
      rows[#rows + 1] = { share, source.stall(line.found), tostring(line.line), with_notes(line.text, line.found) }
    end
    for _, each in ipairs((with_sass or not line.line) and line.instructions or {}) do
      rows[#rows + 1] = { source.share(each.share), source.stall(each), "", "    | " .. source.instruction(each) }
    end
  end
  local texts = strings.aligned(rows)
  for i, text in ipairs(texts) do
    texts[i] = files[i] or i == 1 and "no source" or text:gsub(" +$", "")
  end
  return table.concat(texts, "\n")
end

return source
