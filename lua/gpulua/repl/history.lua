-- The REPL's history file, with one input on each line. An input is appended before it runs, so that neither a crash
-- nor a second REPL loses any.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"

local history = { MAX_ENTRIES = 10000 }

local ESCAPED, UNESCAPED = { ["\\"] = "\\\\", ["\n"] = "\\n" }, { ["\\\\"] = "\\", ["\\n"] = "\n" }

---@param variable string
---@param rest string
---@return string?
local function under(variable, rest)
  local value = os.getenv(variable)
  return value and value ~= "" and native.expand(value) .. rest or nil
end

local path = under("GPULUA_HISTORY", "")
  or under("XDG_STATE_HOME", "/gpulua/history")
  or under("HOME", "/.local/state/gpulua/history")
local enabled = path ~= nil and path ~= "off"

---@return boolean
function history.is_enabled()
  return enabled
end

---@return string[] entries the oldest first
function history.load()
  local lines = {}
  for line in (enabled and sources.read(path --[[@as string]]) or ""):gmatch("[^\r\n]+") do
    lines[#lines + 1] = line
  end
  local kept = table.move(lines, math.max(1, #lines - history.MAX_ENTRIES + 1), #lines, 1, {})
  if #lines > 2 * history.MAX_ENTRIES then
    require("gpulua.util.whole_file").save(path --[[@as string]], table.concat(kept, "\n") .. "\n")
  end
  for i, line in ipairs(kept) do
    kept[i] = line:gsub("\\.", UNESCAPED)
  end
  return kept
end

---@param entry string
function history.append(entry)
  if not enabled or not path then
    return
  end
  process.make_folders(sources.folder_of(path), true)
  local file, problem = sources.open(path, "ab")
  if file then
    file:write(entry:gsub("[\\\n]", ESCAPED) .. "\n")
    problem = select(2, file:close())
    problem = problem and ("%s: %s"):format(path, problem)
  end
  if problem then
    check.notice("history will not be kept: cannot write %s. GPULUA_HISTORY names another file", problem)
    enabled = false
  end
end

return history
