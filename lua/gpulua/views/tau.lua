-- One thread of a profile in TAU's format, flat and with call paths.
local strings = require "gpulua.util.strings"

local tau = {}

local ROOT = ".TAU application"
local SHARD_METADATA = "%s <metadata><attribute><name>gpulua shard</name><value>%d</value></attribute></metadata>"
-- pprof reads lines of up to 64 KiB, so a name is cut, and a call path keeps only its end.
local MAX_PART_LENGTH, MAX_PATH_LENGTH = 9000, 30000

---Returns a name that TAU can read. Its format has no escapes: a quote ends a name, and a call path is split at =>.
---@param text string
---@return string
local function escape(text)
  text = strings.legible(text):gsub('"', "\\x22"):gsub("=>", "=\\x3E")
  return strings.shorten(text, MAX_PART_LENGTH)
end

---@param entry gpulua.ProfileEntry
---@return string
local function name_of(entry)
  if entry.depth == 0 then
    return ROOT
  end
  local func = entry.func and " " .. escape(entry.func) or ""
  local line = entry.file and (" [{%s}{%d}]"):format(escape(entry.file), entry.line) or ""
  return (entry.own and "gpulua: " or "") .. escape(entry.title) .. func .. line
end

---@param names string[] from the root
---@param depth integer
---@return string
local function path_of(names, depth)
  local first, length = depth, #names[depth]
  while first > 1 and length + #names[first - 1] + 4 <= MAX_PATH_LENGTH do
    first, length = first - 1, length + #names[first - 1] + 4
  end
  return table.concat(names, " => ", first, depth)
end

---@class gpulua.TauTimer
---@field name string
---@field group string
---@field calls integer
---@field children integer
---@field exclusive number
---@field inclusive number

---@param entries gpulua.ProfileEntry[] a thread's
---@return gpulua.TauTimer[]
local function timers_of(entries)
  local timers, known, names, open = {}, {}, {}, {}

  ---Adds an entry's times to a timer. In a recursion, the outer call's inclusive time already includes this entry's.
  ---@param name string
  ---@param group string
  ---@param entry gpulua.ProfileEntry
  local function add(name, group, entry)
    local timer = known[name] or { name = name, group = group, calls = 0, children = 0, exclusive = 0, inclusive = 0 }
    timers[#timers + 1], known[name] = not known[name] and timer or nil, timer
    local inclusive = entry.inclusive
    for depth = 1, entry.depth do
      inclusive = (open[depth][1] == timer or open[depth][2] == timer) and 0 or inclusive
    end
    timer.calls, timer.exclusive = timer.calls + entry.calls, timer.exclusive + entry.exclusive
    timer.inclusive = timer.inclusive + inclusive
    table.insert(open[entry.depth + 1], timer)
  end

  for _, entry in ipairs(entries) do
    local depth = entry.depth + 1
    local group = entry.own and "GPULUA" or entry.operation == "region" and "TAU_USER" or "TAU_DEFAULT"
    if entry.inclusive then
      names[depth], open[depth] = name_of(entry), {}
      add(names[depth], group, entry)
      for _, parent in ipairs(open[depth - 1] or {}) do
        parent.children = parent.children + entry.calls
      end
      if depth > 1 then
        add(path_of(names, depth), "TAU_CALLPATH|" .. group, entry)
      end
    end
  end
  return timers
end

---@param entries gpulua.ProfileEntry[] a thread's
---@param shard integer? the index of the run's, if there are several
---@return string
function tau.text(entries, shard)
  local timers = timers_of(entries)
  local lines = { #timers .. " templated_functions_MULTI_TIME", "# Name Calls Subrs Excl Incl ProfileCalls #" }
  if shard then
    lines[2] = SHARD_METADATA:format(lines[2], shard)
  end
  for i, timer in ipairs(timers) do
    local times = ("%.3f %.3f"):format(1e6 * timer.exclusive, 1e6 * timer.inclusive)
    lines[i + 2] = ('"%s" %d %d %s 0 GROUP="%s"'):format(timer.name, timer.calls, timer.children, times, timer.group)
  end
  return table.concat(lines, "\n") .. "\n0 aggregates\n"
end

return tau
