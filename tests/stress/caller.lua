-- Makes random calls, right and wrong, and notes each error that is not a clear one of gpulua's.
local Stock = require "stock"
local calls_for = require "calls"
local draw = require "draw"

local Caller = {}
Caller.__index = Caller

local MAX_DEPTH = 3

-- What any handle allows beside its methods.
local OPERATORS = {
  tostring = tostring,
  index = function(handle, key) return handle[key] end,
  assign = function(handle, key, value) handle[key] = value end,
  equal = function(a, b) return a == b end,
  scope = function(handle) local _ <close> = handle end,
}

-- The functions that there are, with what `calls` has for each.
local function discover(stock, calls)
  local found = {}
  local function add(name, run, call, keeps_self)
    call = assert(call, name .. " is public, and calls.lua has no arguments for it")
    found[#found + 1] = { name = name, run = run, keeps_self = keeps_self, tries = 0, successes = 0 }
    setmetatable(found[#found], { __index = call })
  end
  for kind, members in pairs(require("gpulua.native").members()) do
    local function any(weight)
      return { weight = weight, arguments = function() return stock:get(kind), draw.one("context", 1) end }
    end
    local closing = any(kind == "context" and 0.3 or 5)
    for name, member in pairs(members) do
      if math.type(member) then
        add(kind .. "." .. name, function(handle) return handle[name] end, any(5), true)
      else
        add(kind .. ":" .. name, member, name == "close" and closing or calls[kind .. ":" .. name])
      end
    end
    for name, run in pairs(OPERATORS) do
      add(kind .. " " .. name, run, name == "scope" and closing or any(3), true)
    end
    if calls[kind .. "()"] then
      add(kind .. "()", function(handle, ...) return handle(...) end, calls[kind .. "()"], true)
    end
    if kind == "buffer" or kind == "flow" then
      add(kind .. " length", function(handle) return #handle end, any(5), true)
    end
  end
  for name, run in pairs(gpu) do
    local method = calls["context:" .. name]
    local same = method and {
      weight = method.weight / 4,
      arguments = function()
        stock.context = gpu.context()
        return select(2, method.arguments())
      end,
      guard = method.guard and function(...) return method.guard(nil, ...) end,
    }
    if type(run) == "function" then
      add("gpu." .. name, run, same or calls["gpu." .. name])
    end
  end
  table.sort(found, function(a, b) return a.name < b.name end)
  return found
end

-- Other threads may have the same `shared` handles. `log` is told of each call before it is made.
function Caller.new(shared, log)
  local self = setmetatable({ stock = Stock.new(shared), log = log, made = 0, depth = 0, faults = {} }, Caller)
  local function nested()
    for _ = 1, self.depth < MAX_DEPTH and not self.gentle and math.random(0, 4) or 0 do
      self:step()
    end
  end
  self.calls, self.bounds = discover(self.stock, calls_for(self.stock, nested, shared)), {}
  for i, call in ipairs(self.calls) do
    self.bounds[i] = (self.bounds[i - 1] or 0) + call.weight
  end
  return self
end

local function show(value, depth)
  if type(value) ~= "table" then
    return type(value) == "string" and ("%q"):format(value:sub(1, 30)) or tostring(value)
  end
  local parts = {}
  for i, key in ipairs(depth < 4 and draw.keys(value) or {}) do
    parts[i] = (key == i and "" or tostring(key):sub(1, 30) .. " = ") .. show(value[key], depth + 1)
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

local function spell(call, arguments)
  local parts = {}
  for i = 1, arguments.n do
    parts[i] = show(arguments[i], 0)
  end
  return ("%s(%s)"):format(call.name, table.concat(parts, ", "))
end

-- It is at a line of these scripts and is not Lua's complaint about gpulua's insides, or else it is a script's own.
-- A message may begin with a file's name, and one of the names that are drawn is a blank.
local function is_clear(problem, call)
  if type(problem) ~= "string" then
    return problem == nil or type(problem) == "table" and (problem.planned or getmetatable(problem) ~= nil)
  end
  local line = problem:match "[^\n]*"
  line = call:find('" "', 1, true) and line:gsub("^([^:]*:%d+: )  ", '%1" " ') or line
  for _, sign in ipairs { "attempt to", "bad argument", "stack overflow", "(null)", "CUDA_ERROR", "context is lost" } do
    if line:find(sign, 1, true) then
      return line:find "attempt to yield" ~= nil
    end
  end
  return line:find "^[^:]*stress/%l+%.lua:%d+: %S" ~= nil
end

function Caller:judge(call, arguments, ok, ...)
  self.last_error = not ok and (...) or self.last_error
  if ok then
    for i = 1, select("#", ...) do
      self.stock:add((select(i, ...)))
    end
  elseif not is_clear((...), spell(call, arguments)) then
    table.insert(self.faults, ("call %d, %s: %s"):format(self.made, spell(call, arguments), tostring((...))))
  end
  return ok
end

local function in_coroutine(...)
  local thread = coroutine.create(function(...) return select(1, pcall(...)) end)
  local results = table.pack(coroutine.resume(thread, ...))
  coroutine.close(thread)
  return results[2] ~= false, table.unpack(results, 3, results.n)
end

-- The collector runs at every allocation, and a finalizer closes an argument in the middle of the call.
local function ambushed(run, ...)
  local victim = draw.one(nil, ...)
  collectgarbage("incremental", 1, 1000, 30)
  collectgarbage()
  local armed = getmetatable(victim) ~= "context" and type(victim) == "userdata" and not io.type(victim)
  local function close() return armed and victim ~= gpu.null and victim:close() end
  setmetatable({}, { __gc = close })
  local ok, problem = pcall(run, ...)
  collectgarbage("incremental", 200, 100, 13)
  close()
  return ok, not ok and problem or nil
end

function Caller:spoil(call, arguments)
  local function handle() return self.stock:any() end
  local place = math.random(arguments.n + 1)
  if place == 1 and call.keeps_self then
    arguments[1] = draw.among(self.stock.slots[getmetatable(arguments[1])])
  elseif draw.chance(0.1) then
    arguments.n = place - 1
  else
    draw.spoil(arguments, place, handle)
    arguments.n = math.max(arguments.n, place)
  end
end

function Caller:attempt(call, spoils)
  local function prepare()
    self.stock:choose_context()
    return table.pack(call.arguments())
  end
  local ready, arguments = pcall(prepare)
  if not ready then
    return self:judge(call, { n = 0 }, false, arguments)
  end
  for _ = 1, spoils do
    self:spoil(call, arguments)
  end
  if call.guard and not call.guard(table.unpack(arguments, 1, arguments.n)) then
    return false
  end
  self.made, self.depth, call.tries = self.made + 1, self.depth + 1, call.tries + 1
  if self.log then
    self.log(("%d%s%s"):format(self.made, (" "):rep(self.depth), spell(call, arguments)))
  end
  local protect = draw.chance(0.05) and in_coroutine or pcall
  protect = call.weight >= 50 and not self.gentle and draw.chance(0.002) and ambushed or protect
  local ok = self:judge(call, arguments, protect(call.run, table.unpack(arguments, 1, arguments.n)))
  self.depth, call.successes = self.depth - 1, call.successes + (ok and 1 or 0)
  return ok
end

function Caller:step()
  local wanted, low, high = math.random() * self.bounds[#self.bounds], 1, #self.bounds
  while low < high do
    local middle = (low + high) // 2
    low, high = table.unpack(self.bounds[middle] < wanted and { middle + 1, high } or { low, middle })
  end
  self:attempt(self.calls[low], draw.one(0, 0, 1, 1, 1, 2))
  if draw.chance(0.02) then
    collectgarbage(draw.chance(0.1) and "collect" or "step")
  end
end

return Caller
