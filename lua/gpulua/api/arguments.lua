-- A script's own words on the command line, and whether the script has taken them: by calling gpu.options, by reading
-- them from `arg`, or by having `...`.
local check = require "gpulua.util.check"
local flags = require "gpulua.api.flags"
local run_session = require "gpulua.api.run_session"

local arguments = {}

---@class gpulua.Arguments
---@field script string as the user named it
---@field words string[]
---@field flag_places integer[] of the words before `--` that look like flags
---@field arg table the script's global; it gets each word when the script first reads that word
---@field unread table<integer, string> the words that are not in `arg` yet
---@field is_read boolean? whether the script has looked at any word, or counted them
---@field is_parsed boolean? whether gpu.options has taken all words
---@field is_checked boolean?
local Arguments = {}
Arguments.__index = Arguments

---Returns an empty table that reads like a list of the words, and reports each read to the script's session. Workers
---get copies of these functions, so they refer to no session themselves.
---@param unread table<integer, string>
---@return table
local function watched(unread)
  local metatable = {}
  function metatable.__index(_, place)
    local word = unread[place]
    if word then
      run_session.call("take_argument", place)
    end
    return word
  end
  function metatable.__newindex(arg, place, value)
    unread[place] = nil
    rawset(arg, place, value)
  end
  function metatable.__len(arg)
    run_session.call("take_argument", 0)
    local count = 0
    while unread[count + 1] or rawget(arg, count + 1) ~= nil do
      count = count + 1
    end
    return count
  end
  function metatable.__pairs(arg)
    local all = {}
    for place in next, unread do
      all[place] = arg[place]
    end
    for key, value in next, arg do
      all[key] = value
    end
    return next, all
  end
  return setmetatable({}, metatable)
end

---@param script string
---@param words string[]
---@param flag_places integer[]?
---@return gpulua.Arguments
function arguments.new(script, words, flag_places)
  local unread = table.move(words, 1, #words, 1, {})
  local self = { script = script, words = words, flag_places = flag_places or {}, unread = unread }
  self.arg = words[1] and watched(unread) or {}
  return setmetatable(self, Arguments)
end

---@param place integer of the word that the script has read; 0 if it has only counted the words
function Arguments:take(place)
  self.is_read = true
  if self.unread[place] then
    self.arg[place] = self.unread[place]
  end
end

---Counts every word as read, and makes `arg` a plain table.
function Arguments:take_all()
  for place in pairs(self.unread) do
    self:take(place)
  end
  setmetatable(self.arg, nil)
end

---Returns a message for the first flag that the script has not read, or nil. Without gpu.options, a flag that is one
---slip away from a common flag is refused even if read: a script with `tonumber(arg[1]) or 10` would swallow --ot.
---@return string? problem
function Arguments:unknown_flag()
  for _, place in ipairs(self.is_parsed and {} or self.flag_places) do
    local word = self.words[place]
    local meant = flags.resembled_by(word)
    if meant or self.unread[place] then
      local advice = meant and ("did you mean --%s? If the flag is the script's own, put it after --"):format(meant)
        or flags.misplaced { word }
        or "a script declares its flags with gpu.options, before it measures anything"
      return ("'%s' is not a common flag, and %s has not declared it; %s"):format(word, self.script, advice)
    end
  end
end

---Returns a message if the script was given words and has looked at none, or nil.
---@return string? problem
function Arguments:ignored()
  local format = "%s has not read its argument '%s'"
  return self.words[1] and not self.is_read and format:format(self.script, self.words[1]) or nil
end

---Ends the run for an unknown flag. This is called before every measurement, sweep and row, and acts the first time.
---Plain words get only a notice, since the script may yet read them.
function Arguments:check()
  local problem = not self.is_checked and self:unknown_flag()
  if problem then
    check.refuse("%s", problem)
  elseif not self.is_checked and self:ignored() then
    check.notice("%s so far", self:ignored())
  end
  self.is_checked = true
end

return arguments
