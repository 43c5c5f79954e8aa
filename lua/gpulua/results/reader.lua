-- Reads a results file into a dataset. Accepts CRLF, blank lines, a byte-order mark and a cut-off last line.
local check = require "gpulua.util.check"
local lines = require "gpulua.util.lines"
local strings = require "gpulua.util.strings"
local records = require "gpulua.results.records"
local sources = require "gpulua.util.sources"
local units = require "gpulua.util.units"

local reader = {}

---Is called with each record's line, trimmed and ending in LF, and with the row or the run if the record is one.
---@alias gpulua.Visitor fun(line: string, row: gpulua.Row?, run: gpulua.Run?)

---@class gpulua.Extent how much of a file is whole
---@field bytes integer
---@field torn integer? the number of a last line that was cut off, and is not among those bytes
---@field open boolean? the last line is whole, but lacks its line feed

---Whether a line that is not JSON is a record cut off by a killed run, perhaps with a line end added by an editor.
---@param line string
---@param problem string
---@param begun boolean whether records have come before it
---@return boolean
local function is_torn(line, problem, begun)
  local text = units.trimmed(line)
  local starts_well = ('{"record":"'):sub(1, #text) == text:sub(1, 11)
  if problem:find("end of file expected") then
    return false
  elseif line:sub(-1) ~= "\n" then
    return begun or starts_well
  end
  return (starts_well or begun and text:byte() == ("{"):byte())
    and (text:sub(-1) ~= "}" or problem:find("near end of file") ~= nil)
end

---@param data gpulua.Dataset
---@param text string
---@param visit gpulua.Visitor?
---@return string? problem
---@return boolean? unreadable
local function add(data, text, visit)
  local row, runs = data.last, #data.runs
  local problem, unreadable = data:add(text)
  if visit and not problem then
    local is_tidy = text:byte() == ("{"):byte() and text:sub(-2) == "}\n"
    local run = #data.runs > runs and data.runs[#data.runs].record.record and data.runs[#data.runs] or nil
    visit(is_tidy and text or units.trimmed(text) .. "\n", data.last ~= row and data.last or nil, run)
  end
  return problem, unreadable
end

---@param data gpulua.Dataset
---@param file file* at its start
---@param path string
---@param visit gpulua.Visitor?
---@return gpulua.Extent? extent
---@return string? problem
function reader.read(data, file, path, visit)
  table.insert(data.files, path)
  local splitter, extent, number, begun, damage = lines.splitter(), { bytes = 0 }, 0, false, nil
  repeat
    local chunk, why = file:read(1 << 16)
    if why then
      return nil, ("cannot read %s: %s"):format(path, why)
    elseif chunk and splitter.size + (chunk:find("\n", 1, true) or #chunk) > records.MAX_LINE_BYTES then
      local format = "%s:%d: the line is longer than the limit of %d MiB"
      return nil, format:format(path, number + 1, records.MAX_LINE_BYTES >> 20)
    end
    for _, line in ipairs(chunk and splitter:feed(chunk) or { splitter:rest() }) do
      number = number + 1
      local text = line:byte() == 0xEF and sources.text(line, path) or line
      if text:find("%S") then
        if damage then
          return nil, damage
        end
        local problem, unreadable = add(data, text, visit)
        local advice = unreadable and not begun and ". Results are read from a .jsonl, with a record on each line" or ""
        damage = problem and ("%s:%d: %s%s"):format(path, number, strings.legible(problem), advice)
        if problem and not (unreadable and is_torn(text, problem, begun)) then
          return nil, unreadable and select(2, sources.text(line, ("%s:%d: it"):format(path, number))) or damage
        end
        begun, extent.torn = true, problem and number
      end
      if not damage then
        extent.bytes, extent.open = extent.bytes + #line, not chunk
      end
    end
  until not chunk
  return extent
end

---@param data gpulua.Dataset
---@param path string
---@param visit gpulua.Visitor?
---@param may_be_empty boolean? whether a file with no records counts as a task that was cut short
---@return string? problem
function reader.load(data, path, visit, may_be_empty)
  local file <close>, why = io.open(path, "rb")
  if not file then
    return "cannot read " .. why
  end
  local runs = #data.runs
  local extent, problem = reader.read(data, file, path, visit)
  if extent and #data.runs == runs and may_be_empty then
    local run = data:add_run {}
    return visit and visit("", nil, run)
  elseif extent and #data.runs == runs then
    return path .. " has no results in it"
  elseif extent and extent.torn then
    check.notice("%s:%d: the last line was cut off, and is left out", path, extent.torn)
    data:current_run().ending = nil
  end
  return problem
end

return reader
