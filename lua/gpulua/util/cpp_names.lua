-- Shortens C++ names for a terminal, by leaving out first what says least.
local strings = require "gpulua.util.strings"

local cpp_names = {}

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

---@param name string printable
---@param width integer
---@return string
function cpp_names.shorten(name, width)
  for _, step in ipairs { start_of_symbol, without_lambdas, without_scopes, without_inner_arguments } do
    if strings.width(name) > width then
      name = step(name)
    end
  end
  return strings.shorten(name, width)
end

return cpp_names
