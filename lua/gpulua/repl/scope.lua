-- The REPL's top level, whose locals last from one chunk to the next. They stay real variables: a closure made after
-- each `local` statement captures them, and later chunks have their upvalues joined to that closure's.
local check = require "gpulua.util.check"
local syntax = require "gpulua.repl.syntax"

local scope = { globals = package.loaded._G }

---A compiled chunk returns this if it reached its end without a `return`.
scope.REACHED_END = {}

local REGISTER, REACHED_END = "gpulua_register_local", "gpulua_reached_end"

---@type table<string, { get: function, constant: boolean }>
local variables = {}
---The values of <close> variables, in order. A userdata is held weakly, since the collector releases it just as well.
---@type any[][]
local closing = {}

---@param name string
---@param get function has the variable as its one upvalue
---@param attribute "const"|"close"|nil
local function register(name, get, attribute)
  local value = get()
  if attribute == "close" and value then
    if not rawget(debug.getmetatable(value) or {}, "__close") then
      check.fail("variable '%s' got a non-closable value", name)
    end
    table.insert(closing, setmetatable({ value }, { __mode = type(value) == "userdata" and "v" or nil }))
  end
  variables[name] = { get = get, constant = attribute ~= nil }
end

---@param name string
---@param value any
function scope.declare(name, value)
  register(name, function()
    return value
  end)
end

---@param name string
---@return any value of the local, else of the global
function scope.get(name)
  if variables[name] then
    return variables[name].get()
  end
  return rawget(scope.globals, name)
end

---@return string[] names of the locals
function scope.names()
  return check.sorted_keys(variables)
end

---Returns the text with a call to `register` after each top-level `local`, on the same line. Attributes are removed, or
---Lua would close the variable when the chunk ends, and fold a constant away.
---@param text string
---@param tokens gpulua.Lexeme[]
---@return string
local function register_locals(text, tokens)
  local parts, from = {}, 1
  for _, declaration in ipairs(syntax.declarations(tokens)) do
    local calls = {}
    for i, name in ipairs(declaration.names) do
      local attribute = declaration.attributes[i]
      for _, token in ipairs(attribute or {}) do
        parts[#parts + 1], from = text:sub(from, token.first - 1) .. " ", token.last + 1
      end
      calls[i] = (";%s(%q, function() return %s end, %q)"):format(REGISTER, name, name, attribute and attribute[2].text)
    end
    parts[#parts + 1], from = text:sub(from, declaration.last) .. table.concat(calls) .. ";", declaration.last + 1
  end
  return table.concat(parts) .. text:sub(from)
end

---Compiles an input in the REPL's scope. Only the locals that it names are declared, since Lua allows a function 200.
---@param text string
---@param label string the chunk's name
---@return function? chunk
---@return string? problem
function scope.compile(text, label)
  local tokens, used, constants, seen = syntax.tokens(text), { REGISTER, REACHED_END }, {}, {}
  for i = 0, #tokens do
    local name = i == 0 and "_ENV" or tokens[i].text -- every use of a global is a use of _ENV
    local variable = not seen[name] and variables[name]
    if variable then
      used[#used + 1], seen[name] = name, true
      constants[#constants + 1] = variable.constant and ("local %s <const> = nil;"):format(name) or nil
    end
  end
  local maker, problem = load(table.concat(constants) .. text, label, "t")
  if maker then
    local format = "local %s = ...; return function(...) do %s\nend return %s end"
    local code = format:format(table.concat(used, ","), register_locals(text, tokens), REACHED_END)
    maker, problem = load(code, label, "t")
  end
  if not maker then
    return nil, problem
  end
  local chunk = maker(register, scope.REACHED_END)
  for i = 1, debug.getinfo(chunk, "u").nups do
    local name = debug.getupvalue(chunk, i)
    if seen[name] then
      debug.upvaluejoin(chunk, i, variables[name].get, 1)
    end
  end
  return chunk
end

---Closes the <close> variables, the last first, as the end of a script does.
function scope.close()
  while closing[1] do
    local ok, problem = pcall(function(value)
      local _ <close> = value
    end, table.remove(closing)[1])
    if not ok then
      check.notice("%s", check.error_text(problem))
    end
  end
end

return scope
