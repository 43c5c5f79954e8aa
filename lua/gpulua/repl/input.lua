-- Reads lines from a terminal or a pipe until they make a complete statement or expression.
local check = require "gpulua.util.check"
local editor = require "gpulua.editor"
local history = require "gpulua.repl.history"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"
local syntax = require "gpulua.repl.syntax"

local input = { from_terminal = process.terminal_width(io.stdin) ~= nil }

local PROMPT, CONTINUATION = "gpulua> ", "     >> "

---@type string?
local newest

function input.start()
  if input.from_terminal then
    editor.start(history.MAX_ENTRIES)
    for _, entry in ipairs(history.load()) do
      editor.remember(entry)
      newest = entry
    end
  end
end

---@param text string?
local function remember(text)
  text = text and text:match("^.*%S")
  if input.from_terminal and text and text ~= newest then
    editor.remember(text)
    history.append(text)
    newest = text
  end
end

---@param earlier string the lines so far
---@return string? line
local function read_line(earlier)
  local prompt = earlier == "" and PROMPT or CONTINUATION
  if input.from_terminal then
    return editor.read(prompt, function(line)
      return require("gpulua.repl.completion").answer(earlier .. line)
    end)
  end
  io.stdout:flush()
  io.stderr:write(prompt)
  local line, problem = io.stdin:read("L"), nil
  if line then
    line, problem = sources.text(line, "the standard input")
  end
  return problem and check.refuse("%s", problem) or line
end

---@param text string
---@return boolean
local function needs_more(text)
  local _, problem = load(text, "=", "t")
  if problem and problem:find("%(to close .* <eof>$") then -- far quicker than finding the statements of a long block
    return true
  end
  local statements = syntax.statements(text)
  return statements[1] ~= nil and syntax.is_unfinished(statements[#statements].text .. "\n")
end

---Returns the next complete input. After Ctrl-C it returns "", and the lines already entered go only to the history.
---@return string? text nil at the end of the input, and after SIGTERM
function input.read()
  local text = ""
  local line
  repeat
    process.clear_interrupt()
    line = not process.signal() and read_line(text) or nil
    text = text .. (text == "" and line and line:gsub("^#!", "--") or line or "")
  until not line or not needs_more(text)
  remember(text)
  local cancelled = process.clear_interrupt() and not line
  if not line then
    io.stderr:write("\n")
  end
  return cancelled and "" or text ~= "" and not process.signal() and text or nil
end

return input
