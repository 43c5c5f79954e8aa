-- One page with the runs' facts, and each sweep's plot and tables. It has no script, and refers to no other file.
local grid = require "gpulua.views.grid"
local strings = require "gpulua.util.strings"
local summary = require "gpulua.views.summary"

local html = {}

local HEAD = [[<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff; margin: 2em }
div { overflow-x: auto }
svg { max-width: 900px }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1em }
th, td { padding: .15em .7em; text-align: right; white-space: nowrap; border-bottom: 1px solid #e4e4e4 }
.left, .facts * { text-align: left }
.facts td, .failed, .skipped { text-align: left; white-space: pre-wrap; overflow-wrap: anywhere }
.bar { text-align: left; color: #0072b2; font-family: monospace }
.failed { color: #b3261e }
.skipped { color: #666 }
</style>
</head>
<body>
<h1>%s</h1>]]

local ENTITIES = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param text string
---@return string
local function escape(text)
  return (strings.to_utf8(text):gsub("[<>&\"']", ENTITIES))
end

---@param column gpulua.Column
---@param tag "th"|"td"
---@param text string
---@return string
local function cell(column, tag, text)
  local class = column.key == "bar" and ' class="bar"' or column.left and ' class="left"' or ""
  return ("<%s%s>%s</%s>"):format(tag, class, escape(text), tag)
end

---@param page string[]
---@param sweep gpulua.StoredSweep
---@param group gpulua.Group
local function add_table(page, sweep, group)
  local rows = group.rows
  local laid_out, lines = grid.of(rows, sweep, group.label)
  local columns, texts = laid_out.columns, {}
  for i, column in ipairs(columns) do
    texts[i] = cell(column, "th", column.heading)
  end
  page[#page + 1] = "<div><table>\n<tr>" .. table.concat(texts) .. "</tr>"
  for at, line in ipairs(lines) do
    texts = {}
    for i, column in ipairs(columns) do
      texts[i] = (not line.note or column.key:find("^p")) and cell(column, "td", line[column.key] or "") or nil
    end
    if line.note then
      local status, span = rows[at].status, math.max(1, #columns - #texts)
      local reason = strings.paragraphs(rows[at].reason)
      texts[#texts + 1] = ('<td class="%s" colspan="%d">%s: %s</td>'):format(status, span, status, escape(reason))
    end
    page[#page + 1] = "<tr>" .. table.concat(texts) .. "</tr>"
  end
  page[#page + 1] = "</table></div>"
end

---@param data gpulua.Dataset
---@param pictures table<gpulua.StoredSweep, string> SVG
---@return string
function html.render(data, pictures)
  local title = escape("gpulua: " .. table.concat(data.files, ", "))
  local page = { HEAD:format(title, title) }
  for _, facts in ipairs(summary.of_runs(data)) do
    page[#page + 1] = '<table class="facts">'
    for _, fact in ipairs(facts) do
      page[#page + 1] = ("<tr><th>%s</th><td>%s</td></tr>"):format(fact[1], escape(fact[2]))
    end
    page[#page + 1] = "</table>"
  end
  for _, sweep in ipairs(data.sweeps) do
    page[#page + 1] = ("<h2>%s</h2>"):format(escape(strings.printable(sweep.name)))
    page[#page + 1] = pictures[sweep] and pictures[sweep]:match("<svg.*")
    for _, group in ipairs(data:groups(sweep)) do
      local best = summary.best(sweep, group)
      page[#page + 1] = ("<h3>%s</h3>"):format(escape(summary.title(sweep, group)))
      page[#page + 1] = best and ("<p>%s</p>"):format(escape(best)) or nil
      add_table(page, sweep, group)
    end
  end
  page[#page + 1] = "</body>\n</html>\n"
  return table.concat(page, "\n")
end

return html
