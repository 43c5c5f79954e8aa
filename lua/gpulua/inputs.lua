-- Notes the files of code that a script loads by itself, so that --resume can tell when one has changed.
local check = require "gpulua.check"
local results = require "gpulua.results"
local sources = require "gpulua.sources"

local inputs = {}

local KERNEL_FILES = { cu = true, cuh = true, h = true, hpp = true, inc = true, ptx = true }

---@type table<string, boolean>
local modules = {}

---@param name string
---@param path any
local function note(name, path)
  local bytes = type(path) == "string" and sources.read(path)
  if bytes then
    results.source(name, bytes, path)
  end
end

---Workers call this for what they require.
---@param name string
function inputs.module(name)
  if not modules[name] and not name:find("^gpulua%.") and name ~= "argparse" then
    modules[name] = true
    note(name, package.searchpath(name, package.path))
  end
end

---Calls a function of Lua's that gpulua stands in front of, so that its error has the script's line and not ours.
---@param name string
---@param original function that runs none of the script's code
---@param ... any
---@return any ...
function inputs.relay(name, original, ...)
  local outcome = table.pack(pcall(original, ...))
  if not outcome[1] then
    check.fail("%s", (outcome[2]:gsub("^(bad argument #%d to )%b''", "%1'" .. name .. "'")))
  end
  return table.unpack(outcome, 2, outcome.n)
end

---@param holder table
---@param key string names a function whose first argument is a path
---@param is_code fun(path: string, ...: any): boolean
local function watch_calls(holder, key, is_code)
  local original = holder[key]
  holder[key] = function(path, ...)
    if type(path) == "string" and is_code(path, ...) then
      note(path, path)
    end
    if key == "dofile" and (path == nil or type(path) == "string") then
      return original(path)
    end
    return inputs.relay(key, original, path, ...)
  end
end

---@param path string
---@param mode any
---@return boolean
local function reads_kernel(path, mode)
  return KERNEL_FILES[path:match("%.(%a+)$")] and not (type(mode) == "string" and mode:find("^[wa]"))
end

---@param path string
---@return boolean
local function is_lua(path)
  return path:find("%.lua$") ~= nil
end

function inputs.watch()
  local search = package.searchers[2]
  package.searchers[2] = function(name)
    inputs.module(name)
    return inputs.relay("require", search, name)
  end
  watch_calls(io, "open", reads_kernel)
  watch_calls(package.loaded._G, "dofile", is_lua)
  watch_calls(package.loaded._G, "loadfile", is_lua)
end

return inputs
