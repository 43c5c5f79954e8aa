-- Shortens C++ names for a terminal, by leaving out first what says least.
local strings = require "gpulua.util.strings"

local cpp_names = {}

-- The most names that are compared with each other, to find where they differ.
local MAX_COMPARED = 100

---Returns the scopes and the name that a symbol begins with. The demangler gives up on very long ones.
---@param name string
---@return string
local function start_of_symbol(name)
  local parts, at = {}, name:match("^_ZN?L?()%d")
  while at and name:find("^%d%d?%d?%D", at) do
    local length, first = name:match("^(%d+)()", at)
    parts[#parts + 1], at = name:sub(first, first + length - 1), first + length
  end
  return parts[1] and table.concat(parts, "::") .. "<...>" or name
end

---A lambda is named by the function that it lies in.
---@param name string
---@return string
local function without_lambdas(name)
  name = name:gsub("%(anonymous namespace%)::", ""):gsub("::operator%(%)", ""):gsub("%b() const", "")
  return (name:gsub("%b()", ""):gsub("::%b{}", ""):gsub(" >", ">"))
end

---@param name string
---@return string
local function without_scopes(name)
  return (name:gsub("^[%w_:]+%b<>::type ", ""):gsub("[%w_]+::", ""))
end

---@param name string
---@return string
local function without_inner_arguments(name)
  return (name:gsub("%b<>", function(arguments)
    return "<" .. arguments:sub(2, -2):gsub("%b<>", "") .. ">"
  end))
end

---@param name string
---@param width integer
---@return string
local function simplify(name, width)
  for _, step in ipairs { start_of_symbol, without_lambdas, without_scopes, without_inner_arguments } do
    if strings.width(name) > width then
      name = step(name)
    end
  end
  return name
end

---@param name string printable
---@param width integer
---@return string
function cpp_names.shorten(name, width)
  return strings.shorten(simplify(name, width), width)
end

---Returns the start of a name, and then its part from the word in which it first differs from all others.
---@param name string
---@param others string[]
---@param width integer
---@return string
local function distinguish(name, others, width)
  local own, shared = without_scopes(without_lambdas(name)), 0
  for _, other in ipairs(others) do
    local text, length = other ~= name and without_scopes(without_lambdas(other)) or "", 0
    while length < #own and own:byte(length + 1) == text:byte(length + 1) do
      length = length + 1
    end
    shared = math.max(shared, length)
  end
  local from = own:sub(1, shared):match(".*[%p ]()") or 1
  local start = strings.shorten(own:sub(1, from - 1), width // 2)
  return start .. strings.shorten(own:sub(from), width - strings.width(start))
end

---Shortens each name. Those that would then look alike keep a part in which they differ.
---@param names string[] printable
---@param width integer
---@return table<string, string> short by name
function cpp_names.shorten_all(names, width)
  local short, alike = {}, {}
  for _, name in ipairs(names) do
    if not short[name] then
      short[name] = cpp_names.shorten(name, width)
      alike[short[name]] = alike[short[name]] or {}
      table.insert(alike[short[name]], name)
    end
  end
  for _, group in pairs(alike) do
    for _, name in ipairs(group[2] and #group <= MAX_COMPARED and group or {}) do
      short[name] = distinguish(name, group, width)
    end
  end
  return short
end

return cpp_names
