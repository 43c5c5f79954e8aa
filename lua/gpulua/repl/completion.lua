-- What Tab does in the REPL. It looks at values, and calls no function of the user's.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local process = require "gpulua.process"
local strings = require "gpulua.util.strings"
local scope = require "gpulua.repl.scope"
local syntax = require "gpulua.repl.syntax"

local completion = {}

local MAX_LISTED, MAX_KEYS, MAX_PARENTS = 120, 100000, 16

---Returns the tables in which a value's keys are looked up: the value if it is one, then its chain of __index tables.
---@param value any
---@return table[]
local function chain_of(value)
  local chain = { type(value) == "table" and value or nil }
  for _ = 1, MAX_PARENTS do
    value = rawget(debug.getmetatable(value) or {}, "__index")
    if type(value) ~= "table" then
      break
    end
    chain[#chain + 1] = value
  end
  return chain
end

---@param value any
---@return table<string, function|integer>? members if it is a handle
local function members_of(value)
  return type(value) == "userdata" and native.members()[getmetatable(value)] or nil
end

---@param value any
---@param key any
---@return any
local function index(value, key)
  if members_of(value) then
    local ok, member = pcall(function()
      return value[key]
    end)
    return ok and member or nil
  end
  for _, holder in ipairs(chain_of(value)) do
    if rawget(holder, key) ~= nil then
      return rawget(holder, key)
    end
  end
end

-- The functions that completion may call, since they only look something up.
local CALLABLE = { [gpu.device] = true, [gpu.context] = true, [gpu.devices] = true }

---Returns the value of an expression such as a.b[1]["c"].
---@param tokens gpulua.Lexeme[]
---@param last integer the expression's last token
---@return any
local function value_of(tokens, last)
  local token, before = tokens[last] or {}, tokens[last - 1] or {}
  if token.kind == "name" and before.text == "." then
    return index(value_of(tokens, last - 2), token.text)
  elseif token.kind == "name" and before.text ~= ":" then
    return scope.get(token.text)
  elseif token.text == "]" and (tokens[last - 2] or {}).text == "[" then
    local key = before.kind == "string" and before.text:sub(2, -2) or tonumber(before.text) or scope.get(before.text)
    return index(value_of(tokens, last - 3), key)
  elseif token.text == ")" and before.text == "(" then
    local called = value_of(tokens, last - 2)
    return CALLABLE[called] and called() or nil
  elseif token.text == ")" and (tokens[last - 2] or {}).text == "(" and value_of(tokens, last - 3) == gpu.device then
    return gpu.device(before.kind == "string" and before.text:sub(2, -2) or scope.get(before.text) or "")
  end
end

---@param value any
---@param wanted fun(key: string, member: any): any
---@return string[]
local function keys_of(value, wanted)
  local keys, count = {}, 0
  for _, holder in ipairs(members_of(value) and { members_of(value) } or chain_of(value)) do
    for key, member in next, holder do
      keys[#keys + 1], count = type(key) == "string" and wanted(key, member) and key or nil, count + 1
      if count >= MAX_KEYS then
        return keys
      end
    end
  end
  return keys
end

---@param key string
---@return boolean
local function is_name(key)
  return key:find("^[A-Za-z_][A-Za-z0-9_]*$") ~= nil
end

---@param tokens gpulua.Lexeme[]
---@param last integer the token before the word that is being typed
---@return string[]
local function names_after(tokens, last)
  local sign = tokens[last] and tokens[last].text
  if sign == "." or sign == ":" then
    local value, is_topic = value_of(tokens, last - 1), tokens[1].text == "help"
    return keys_of(value, function(key, member)
      if sign == ":" then
        return is_name(key) and type(member) == "function"
      end
      return is_name(key) and (is_topic or not members_of(value) or type(member) ~= "function") -- a call needs `:`
    end)
  end
  local names = keys_of(scope.globals, is_name)
  for _, list in ipairs { scope.names(), check.sorted_keys(syntax.KEYWORDS) } do
    table.move(list, 1, #list, #names + 1, names)
  end
  return names
end

---Returns the names of counters. GPU metrics are offered with `cuda:::` or without, whichever is being typed.
---@param typed string
---@return string[]
local function counter_names(typed)
  local names = {}
  for _, counter in ipairs(gpu.device():counters((typed:gsub("[*?].*", "")))) do
    local bare = counter.name:match("^cuda:::(.*)")
    names[#names + 1] = bare and typed ~= "" and counter.name:sub(1, #typed) ~= typed and bare or counter.name
  end
  return names
end

---@param typed string
---@return string[] paths in the working folder, and of the bundled kernels
local function file_names(typed)
  local folder, start = typed:match("^.*/") or "", typed:gsub("^.*/", "")
  local names = { typed ~= "" and typed ~= "kernels/" and ("kernels/"):sub(1, #typed) == typed and "kernels/" or nil }
  local bundled = folder:find("^kernels/") and native.root .. "/" .. folder
  for _, place in ipairs { folder == "" and "./" or native.expand(folder), bundled } do
    for _, name in ipairs(process.list_folder(place)) do
      if name:sub(1, #start) == start and (start ~= "" or not name:find("^%.")) and not name:find("[%c\\\"']") then
        names[#names + 1] = folder .. name .. (process.path_kind(place .. name) == "folder" and "/" or "")
      end
    end
  end
  return names
end

---Returns the candidates inside a string: a table's keys after `[`, counters where those are named, or else files.
---@param tokens gpulua.Lexeme[]
---@param typed string
---@return string[]
local function strings_for(tokens, typed)
  if (tokens[#tokens - 1] or {}).text == "[" then
    return keys_of(value_of(tokens, #tokens - 2), tostring)
  end
  local depth = tokens[#tokens].depth
  for i = #tokens - 1, 1, -1 do
    depth = math.min(depth, tokens[i].depth)
    if tokens[i].text == "counters" and tokens[i].depth == depth then
      return counter_names(typed)
    elseif tokens[i].kind == "name" and tokens[i].depth == depth then
      break
    end
  end
  local paths = file_names(typed)
  local is_counter = not paths[1] and (typed:find("__") or typed:find("::") or typed:find("^PAPI_"))
  return is_counter and counter_names(typed) or paths
end

---@param text string up to the cursor
---@return string[] candidates sorted
---@return string typed what they begin with
function completion.candidates(text)
  local tokens = syntax.tokens(text)
  local last, typed, all = tokens[#tokens] or {}, "", {}
  if last.unfinished and last.text:find("^[\"']") then
    typed = last.text:sub(2)
    all = strings_for(tokens, typed)
  elseif not last.unfinished then
    local is_word = last.last == #text and (last.kind == "name" or last.kind == "keyword")
    typed = is_word and last.text or ""
    all = names_after(tokens, is_word and #tokens - 1 or #tokens)
  end
  local matching = {}
  for _, name in ipairs(all) do
    matching[name] = name:sub(1, #typed) == typed or nil
  end
  return check.sorted_keys(matching), typed
end

---@param names string[]
---@return string
local function in_columns(names)
  local count, widest, lines = math.min(#names, MAX_LISTED), 0, {}
  for i = 1, count do
    names[i] = strings.printable(names[i])
    widest = math.max(widest, strings.width(names[i]) + 2)
  end
  local height = (count - 1) // math.max(1, require("gpulua.views.screen").width() // widest) + 1
  for i = 1, count do
    local line = (i - 1) % height + 1
    local padding = i + height <= count and widest - strings.width(names[i]) or 0
    lines[line] = (lines[line] or "") .. names[i] .. (" "):rep(padding)
  end
  lines[#lines + 1] = #names > count and ("... and %d more"):format(#names - count) or nil
  return table.concat(lines, "\n") .. "\n"
end

---Returns the text that all candidates add, or a listing of them if there is none. After a blank, Tab inserts a tab.
---@type gpulua.Completer
function completion.answer(text)
  if text == "" or text:find("%s$") then
    return "\t"
  end
  local names, typed = completion.candidates(text)
  local first, last, shared = names[1] or "", names[#names] or "", #typed
  while shared < #first and first:byte(shared + 1) == last:byte(shared + 1) do
    shared = shared + 1
  end
  while shared > #typed and first:find("^[\x80-\xBF]", shared + 1) do -- do not stop inside a UTF-8 character
    shared = shared - 1
  end
  if shared > #typed then
    return first:sub(#typed + 1, shared)
  end
  return nil, names[2] and in_columns(names)
end

return completion
