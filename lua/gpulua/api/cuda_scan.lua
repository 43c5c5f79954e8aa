-- What can be learnt from CUDA source without compiling it.

local cuda_scan = {}

-- Compilers stop at this many open braces.
local MAX_DEPTH = 256

---@param text string
---@param at integer where a quote is
---@return integer last of the string or character that it begins; the quote itself in 1'000
local function end_of_literal(text, at)
  local quote, before = text:sub(at, at), text:sub(math.max(1, at - 3), at - 1)
  local delimiter = quote == '"' and before:find("R$") and text:sub(at + 1, at + 17):match("^([^%s()\\]*)%(")
  if delimiter then
    return select(2, text:find(")" .. delimiter .. '"', at, true)) or #text
  elseif quote == "'" and before:find("[%x']$") and not before:find("u8$") then
    return at
  end
  repeat
    at = text:find("[\\\n" .. quote .. "]", at + 1) or #text
    local is_escape = text:sub(at, at) == "\\" and at < #text
    at = is_escape and at + 1 or at
  until not is_escape
  return text:sub(at, at) == "\n" and at - 1 or at
end

---Joins continued lines, and makes each comment a blank.
---@param source string
---@param with_literals boolean? or they are blanks too
---@return string
local function code_of(source, with_literals)
  local text, parts, from = source:gsub("\r\n?", "\n"):gsub("\\\n", ""), {}, 1
  local at = text:find("[/\"']")
  while at do
    local opener, last = text:match("^/[/*]", at), at
    if opener then
      last = opener == "//" and text:match("^[^\n]*()", at) - 1 or select(2, text:find("*/", at + 2, true)) or #text
    elseif text:sub(at, at) ~= "/" then
      last = end_of_literal(text, at)
    end
    if opener or last > at and not with_literals then
      parts[#parts + 1], from = text:sub(from, at - 1), last + 1
    end
    at = text:find("[/\"']", last + 1)
  end
  parts[#parts + 1] = text:sub(from)
  return table.concat(parts, " ")
end

---@param code string
---@return string code without its directives, and with __global__ for each macro that has it
local function without_directives(code)
  local macros = {}
  local rest = ("\n" .. code):gsub("\n[ \t]*#([^\n]*)", function(directive)
    local name = directive:find("%f[%w_]__global__%f[^%w_]") and directive:match("^%s*define%s+([%w_]+)%s")
    if name then
      macros[name] = "__global__"
    end
    return "\n"
  end)
  return next(macros) and rest:gsub("[%w_]+", macros) or rest
end

---@param statement string up to a brace or a semicolon
---@return string? name of the kernel that it declares
---@return boolean? is_template
local function kernel_in(statement)
  local depth, marked, is_template, name = 0, false, false, nil
  for word, sign in (statement:find("__global__", 1, true) and statement or ""):gmatch("([%w_:]*)%s*([^%w_:]?)") do
    if depth == 0 then
      marked, is_template = marked or word == "__global__", is_template or word == "template"
      name = word:find("^[%a_]") and not word:find("^__.*__$") and word
    end
    if marked and name and sign == "(" and depth == 0 then
      return name, is_template
    end
    depth = depth + ((sign == "(" or sign == "[") and 1 or (sign == ")" or sign == "]") and -1 or 0)
  end
end

---The names of the __global__ functions that a source defines, with their namespaces: plain ones, and templates.
---@param source string
---@return string[] plain
---@return string[] templates
function cuda_scan.kernels(source)
  local plain, templates, seen, spaces = {}, {}, {}, {}
  for statement, stop in without_directives(code_of(source)):gmatch("([^;{}]*)(.?)") do
    local name, is_template = kernel_in(statement)
    name = name and #spaces <= MAX_DEPTH and table.concat(spaces) .. name or nil
    if name and not seen[name] then
      seen[name] = true
      table.insert(is_template and templates or plain, name)
    end
    if stop == "{" then
      local space = statement:match("%f[%w_]namespace%s+([%w_:]+)")
      table.insert(spaces, space and space .. "::" or "")
    elseif stop == "}" then
      table.remove(spaces)
    end
  end
  return plain, templates
end

return cuda_scan
