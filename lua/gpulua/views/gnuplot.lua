-- Draws charts with gnuplot. It gets only numbers and quoted text, and no path: the picture comes back through a pipe.
local native = require "gpulua.native"
local own_files = require "gpulua.util.own_files"
local sources = require "gpulua.util.sources"
local strings = require "gpulua.util.strings"
local whole_file = require "gpulua.util.whole_file"

local gnuplot = {}

local WIDTH, HEIGHT = 900, 480
-- Okabe and Ito's colours, which people with colour blindness can tell apart, without the yellow.
local COLOURS = { "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000" }
local MARKS = { 7, 5, 9, 13, 11 }
local TERMINALS = {
  svg = 'svg size %d,%d dynamic noenhanced background "white" font "sans-serif,13"',
  png = 'pngcairo size %d,%d noenhanced font "sans,10"',
}
local MAX_MARKED = 200

---Returns text for use inside gnuplot's double quotes, with all punctuation as octal escapes. Quoting alone is not
---safe: gnuplot runs `text` as a command inside ", and misreads '''.
---@param text string
---@param kind "svg"|"png"
---@return string
local function escaped(text, kind)
  text = strings.shorten(strings.printable(text), 110):gsub("\xEF\xBF[\xBE\xBF]", "?") -- XML has no U+FFFE or U+FFFF
  text = kind == "svg" and text:gsub("&#", "&#x26;#") or text -- gnuplot takes &#x for a character's number
  text = kind == "svg" and text:gsub("]]>", "]]&#x3E;") or text -- and leaves > as it is, which XML forbids after ]]
  return (text:gsub("%p", function(character)
    return ("\\0%03o"):format(character:byte()) -- after \0 it reads up to three more digits
  end))
end

---@param axis "x"|"y"
---@param scale gpulua.Scale
---@param kind "svg"|"png"
---@return string
local function scale_commands(axis, scale, kind)
  local tics, letters = {}, 0
  for i, tic in ipairs(scale.tics) do
    tics[i] = ('"%s" %.17e'):format(escaped((tic[2]:gsub("%%", "%%%%")), kind), tic[1]) -- a label is a format
    letters = math.max(letters, strings.width(tic[2]) + 2)
  end
  return table.concat({
    scale.log and ("set logscale %s %d"):format(axis, scale.log) or "unset logscale " .. axis,
    ("set %srange [%.17e:%.17e]"):format(axis, scale.low, scale.high),
    ('set %slabel "%s"'):format(axis, escaped(scale.label, kind)),
    ("set %stics nomirror out %s (%s)"):format(
      axis,
      axis == "x" and (letters * #tics > 100 and "rotate by 35 right" or "norotate center") or "",
      table.concat(tics, ", ")
    ),
    ("unset m%stics"):format(axis),
  }, "\n")
end

---@param name string
---@param series gpulua.Series
---@return string
local function data_block(name, series)
  local lines = { name .. " << END" }
  for i, point in ipairs(series.points) do
    lines[i + 1] = ("%.17g %.9g %.9g %.9g"):format(point[1] + series.shift, point[2], point[3], point[4])
  end
  return table.concat(lines, "\n") .. "\nEND"
end

---@param chart gpulua.Chart
---@param i integer which series
---@param kind "svg"|"png"
---@return string plots the plot clauses for the series' intervals and for its points
local function plots_of(chart, i, kind)
  local series = chart.series[i]
  local crowded = #series.points > MAX_MARKED
  local colour = ('linecolor "%s"'):format(COLOURS[(i - 1) % #COLOURS + 1])
  local size = (crowded and 0.4 or 1) * (kind == "svg" and 0.6 or 1)
  local mark = ("pointtype %d pointsize %g"):format(MARKS[(i - 1) % #MARKS + 1], size)
  local style = not series.joined and "points " .. mark or crowded and "lines" or "linespoints " .. mark
  local title = escaped(strings.shorten(series.name, 60), kind)
  return ("$series%d using 1:($3 < $4 ? $2 : NaN):3:4 with yerrorbars %s pointtype -1 notitle, "):format(i, colour)
    .. ('$series%d using 1:2 with %s %s linewidth 1.5 title "%s"'):format(i, style, colour, title)
end

---@param chart gpulua.Chart
---@param kind "svg"|"png"
---@return string[] blocks of data
---@return string commands
local function commands_for(chart, kind)
  local blocks, plots = {}, {}
  for i, series in ipairs(chart.series) do
    blocks[i], plots[i] = data_block("$series" .. i, series), plots_of(chart, i, kind)
  end
  for i, peak in ipairs(chart.peaks) do
    local format = '$peak%d using 1:2 with lines dashtype %d linecolor "#666666" linewidth 1.5 title "%s"'
    blocks[#blocks + 1] = data_block("$peak" .. i, peak)
    plots[#plots + 1] = format:format(i, (i - 1) % 4 + 2, escaped(peak.name, kind))
  end
  return blocks, table.concat({
    ('set title "%s\\n%s"'):format(escaped(chart.title, kind), escaped(chart.subtitle, kind)),
    scale_commands("x", chart.x, kind),
    scale_commands("y", chart.y, kind),
    "plot " .. table.concat(plots, ", "),
  }, "\n")
end

---@param script string
---@return string? picture
---@return string? problem
local function run_gnuplot(script)
  local scratch <close>, problem = native.scratch()
  problem = problem or scratch and whole_file.save(scratch:path() .. "/script", script)
  if problem or not scratch then
    return nil, problem
  end
  local quoted = "'" .. scratch:path():gsub("'", "'\\''") .. "'"
  local pipe = assert(io.popen(("gnuplot --default-settings %s/script 2>%s/log"):format(quoted, quoted)))
  local bytes, drawn, _, status = pipe:read("a"), pipe:close()
  if status == 127 then
    return nil, "plots need gnuplot, which is not on the PATH; Debian's package is gnuplot-nox"
  elseif not drawn then
    return nil, "gnuplot failed: " .. (sources.read(scratch:path() .. "/log") or ""):gsub("%s+", " "):sub(-400)
  end
  return bytes
end

---Returns one picture with the charts stacked in it.
---@param charts gpulua.Chart[]
---@param kind "svg"|"png"
---@param writer string? as for own_files.marked
---@return string? bytes
---@return string? problem
function gnuplot.draw(charts, kind, writer)
  local parts = {
    "set terminal " .. TERMINALS[kind]:format(WIDTH, HEIGHT * #charts),
    'set encoding utf8; set border 3; set grid linetype 1 linecolor "#e4e4e4"; set errorbars 1.5',
    "set key outside right top Left reverse",
    "set pointintervalbox 0.01", -- the blank around a point, which would hide a short error bar; 0 means the default
    ("set multiplot layout %d,1"):format(#charts),
  }
  for _, chart in ipairs(charts) do
    local blocks, commands = commands_for(chart, kind)
    parts[#parts + 1] = table.concat(blocks, "\n") .. "\nset autoscale; unset logscale\n" .. commands
  end
  local bytes, problem = run_gnuplot(table.concat(parts, "\n") .. "\nunset multiplot\n")
  return bytes and own_files.marked(bytes, kind, writer), problem
end

return gnuplot
