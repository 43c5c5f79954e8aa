-- A graph or a flow in Graphviz's language.
local strings = require "gpulua.util.strings"

local dot = {}

-- In a label Graphviz expands backslashes, such as \N, and HTML's entities.
local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["&"] = "&amp;" }

---@param line string
---@return string
local function escape(line)
  return (strings.legible(line):gsub('["\\&]', ESCAPES))
end

---@param labels string[] by node
---@param edges integer[] from, to, from, to and so on
---@return string
function dot.text(labels, edges)
  local lines = { "digraph {", "  node [shape=box];" }
  for node, label in ipairs(labels) do
    lines[#lines + 1] = ('  n%d [label="%s"];'):format(node, (label:gsub("[^\n]+", escape):gsub("\n", "\\n")))
  end
  for i = 1, #edges, 2 do
    lines[#lines + 1] = ("  n%d -> n%d;"):format(edges[i], edges[i + 1])
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

return dot
