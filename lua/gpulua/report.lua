-- gpulua report: prints stored results, or writes them in other forms.
local cells = require "gpulua.views.cells"
local check = require "gpulua.check"
local dataset = require "gpulua.dataset"
local flags = require "gpulua.flags"
local grid = require "gpulua.views.grid"
local native = require "gpulua.native"
local options = require "gpulua.options"
local process = require "gpulua.process"
local summary = require "gpulua.views.summary"
local targets = require "gpulua.targets"

local report = {}

local DRAWN = { svg = true, png = true, html = true }
local MOST_STACKED = 32

---@param data gpulua.Dataset
local function print_all(data)
  for i, run in ipairs(data.runs) do
    io.stdout:write(i > 1 and "\n" or "")
    for _, fact in ipairs(summary.facts(run)) do
      io.stdout:write(("%-9s%s\n"):format(fact[1], fact[2]))
    end
  end
  for _, sweep in ipairs(data.sweeps) do
    for _, group in ipairs(data:groups(sweep)) do
      local best, laid_out, lines = summary.best(sweep, group.rows), grid.of(group.rows, sweep)
      io.stdout:write("\n", summary.title(sweep, group), "\n")
      laid_out:print(lines)
      io.stdout:write(best and best .. "\n" or "")
    end
  end
end

---@param kind string
---@param data gpulua.Dataset
---@param charts table
---@return string? bytes
---@return string? problem
local function render(kind, data, charts)
  local gnuplot = require "gpulua.views.gnuplot"
  if kind == "svg" or kind == "png" then
    return gnuplot.draw(charts, kind)
  end
  local pictures, problem = {}, nil
  for _, sweep in ipairs(kind == "html" and data.sweeps or {}) do
    if charts[sweep] then
      pictures[sweep], problem = gnuplot.draw({ charts[sweep] }, "svg")
    end
    if problem then
      return nil, problem
    end
  end
  return require("gpulua.views." .. kind).render(data, pictures)
end

---@param line gpulua.CommandLine
---@param given table
---@param found gpulua.Target[]
---@return string? problem
local function check_targets(line, given, found)
  local drawn = false
  for _, target in ipairs(found) do
    drawn = drawn or DRAWN[target.kind]
    for _, path in ipairs(given.file) do
      if native.real_path(path) == target.place then
        return ("--out %s is also a file to read"):format(target.path)
      end
    end
    if target.kind == "jsonl" and (given.file[2] or given.sweep) then
      return "--out FILE.jsonl makes a clean copy of one whole file, so it takes one file and no --sweep"
    elseif target.kind == "jsonl" and process.path_kind(target.path) == "file" and not line.overwrite then
      return ("%s already exists; pass --overwrite to replace it"):format(target.path)
    end
  end
  if (given.x or given.y or given.series) and not drawn then
    return "--x, --y and --series are for a plot: add --out with a .svg, .png or .html file"
  end
end

---@param given table
---@param copy string[]? gets the records
---@return gpulua.Dataset? data
---@return string? problem
local function load(given, copy)
  local data, seen = dataset.new(), {}
  for _, path in ipairs(given.file) do
    local problem = not seen[path] and data:load(path, copy)
    if problem then
      return nil, problem
    elseif not seen[path] and dataset.is_cut_short(data.runs[#data.runs]) then
      check.notice("the run in %s was cut short, or is still going", path)
    end
    seen[path] = true
  end
  if given.sweep and not data.named[given.sweep] then
    local known = cells.printable(table.concat(check.sorted_keys(data.named), ", "))
    return nil, ("--sweep: there is no sweep '%s'; there are %s"):format(given.sweep, known)
  end
  data.sweeps = given.sweep and { data.named[given.sweep] } or data.sweeps
  return data
end

---@param found gpulua.Target[]
---@param data gpulua.Dataset
---@param given table
---@param copy string[]?
---@return integer? status
---@return string? problem
local function write_all(found, data, given, copy)
  local wishes = { x = given.x, y = given.y, series = given.series and options.read("list", given.series) }
  local charts, problem, bytes
  for _, target in ipairs(found) do
    local stacked = target.kind == "svg" or target.kind == "png"
    if DRAWN[target.kind] and not (charts and charts[1]) then
      charts, problem = require("gpulua.views.chart").all_of(data, wishes, stacked or next(wishes) ~= nil)
    end
    if problem or stacked and #charts > MOST_STACKED then
      return 2, problem or ("a picture holds at most %d sweeps; choose one with --sweep"):format(MOST_STACKED)
    elseif target.kind == "jsonl" then
      local file, refusal = require("gpulua.journal").new(target.path, true)
      problem = refusal or file and (file:write(table.concat(copy --[[@as table]])) or file:close())
    else
      bytes, problem = render(target.kind, data, charts --[[@as table]])
      problem = problem or targets.save(target.path, bytes --[[@as string]])
    end
    if problem then
      return 1, problem
    end
  end
end

---@type gpulua.Command
function report.report(line)
  local given, problem = flags.parse(line, function(parser)
    parser:argument("file"):args("+")
    for _, name in ipairs { "--sweep", "--x", "--y", "--series" } do
      parser:option(name)
    end
  end)
  if not given then
    return 2, problem
  end
  local found, obstacle = targets.check(line.out, ".jsonl .csv .md .svg .png .html")
  problem = obstacle or found and check_targets(line, given, found)
  if problem or not found then
    return 2, problem
  end
  local copy
  for _, target in ipairs(found) do
    copy = copy or target.kind == "jsonl" and {} or nil
  end
  local data, unread = load(given, copy)
  if not data then
    return 2, unread
  elseif not found[1] then
    print_all(data)
  end
  return write_all(found, data, given, copy)
end

return report
