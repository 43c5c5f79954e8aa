-- Wraps the functions of Lua's standard library that open files, so that the run records what the script reads and
-- writes. A Lua file is compiled from the very bytes that were recorded, and must be text as a script must.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local inputs = {}

---Calls a standard function that gpulua has wrapped, so that its error names the script's line and not the wrapper's.
---@param name string
---@param original function that runs none of the script's code
---@param ... any
---@return any ...
function inputs.relay(name, original, ...)
  local outcome = table.pack(pcall(original, ...))
  if not outcome[1] then
    check.fail("%s", (outcome[2]:gsub("^(bad argument #%d+ to )%b''", "%1'" .. name .. "'")))
  end
  return table.unpack(outcome, 2, outcome.n)
end

---Calls a method of the run's log of inputs. The session's module is loaded only here: most workers never need it.
---@param ... string?
local function log(...)
  require("gpulua.api.run_session").call("log", ...)
end

---Records that the script reads a file.
---@param path any
function inputs.note_read(path)
  local real = type(path) == "string" and native.stat(path) and native.real_path(path)
  if real then
    log("read", real, path)
  elseif type(path) == "string" and not path:find("\0", 1, true) then
    log("miss", path)
  end
end

---Records that the script writes a file.
---@param path any
function inputs.note_write(path)
  local real = type(path) == "string" and native.stat(path) and native.real_path(path)
  if real then
    log("write", real)
  end
end

---Records that the script runs a command.
function inputs.note_command()
  log("command")
end

---@param name string by which the file is recorded
---@param path string
---@param ... any `load`'s mode and environment
---@return function? chunk
---@return string? problem
local function load_source(name, path, ...)
  local text, problem = sources.read(path)
  if text then
    require("gpulua.api.run_session").source(name, text, path)
  end
  if text and not text:find("^\27Lua") then
    text, problem = sources.text(text, path)
  end
  if not text then
    return nil, problem
  end
  return inputs.relay("loadfile", load, text:gsub("^#", "--"), "@" .. path, ...)
end

---Makes `require` record the Lua and C modules that it loads, except gpulua's own.
local function watch_modules()
  local searchers, search_lua = package.searchers, package.searchers[2]
  searchers[2] = function(name)
    local path = not name:find("^gpulua%.") and name ~= "argparse" and package.searchpath(name, package.path)
    if not path then
      return inputs.relay("require", search_lua, name)
    end
    local chunk, problem = load_source(name, path)
    return chunk or check.fail("error loading module '%s' from file '%s':\n\t%s", name, path, problem), path
  end
  for i = 3, 4 do
    local search_c = searchers[i]
    searchers[i] = function(name)
      local loader, path = inputs.relay("require", search_c, name)
      if path and path:gsub("/%a+/lua/[^/]*$", "") ~= native.root then
        inputs.note_read(path)
      end
      return loader, path
    end
  end
end

---Replaces a standard function with one that calls `note` with its arguments, after the original has returned.
---@param library table
---@param name string
---@param note fun(...: any)
local function after(library, name, note)
  local original = library[name]
  rawset(library, name, function(...)
    local results = table.pack(inputs.relay(name, original, ...))
    note(...)
    return table.unpack(results, 1, results.n)
  end)
end

---@param path any
---@return boolean
local function is_lua_file(path)
  return type(path) == "string" and path:find("%.lua$") ~= nil
end

local function watch_loaders()
  local globals, own_loadfile, own_dofile = package.loaded._G, loadfile, dofile
  function globals.loadfile(path, ...)
    if is_lua_file(path) then
      return load_source(path, path, ...)
    end
    inputs.note_read(path)
    return inputs.relay("loadfile", own_loadfile, path, ...)
  end
  function globals.dofile(path)
    if is_lua_file(path) then
      local chunk, problem = load_source(path, path)
      return (chunk or error(problem, 0))()
    elseif path == nil or type(path) == "string" then
      inputs.note_read(path)
      return own_dofile(path)
    end
    return inputs.relay("dofile", own_dofile, path)
  end
end

---Wraps the standard library of this Lua state: the script's, or a worker's.
function inputs.watch()
  watch_modules()
  watch_loaders()
  after(io, "open", function(path, mode)
    local note = tostring(mode):find("^[wa]") and inputs.note_write or inputs.note_read
    note(path)
  end)
  after(io, "lines", inputs.note_read)
  after(io, "input", inputs.note_read)
  after(io, "output", inputs.note_write)
  after(package, "loadlib", inputs.note_read)
  after(io, "popen", inputs.note_command)
  after(os, "execute", inputs.note_command)
  after(os, "rename", function(_, path)
    inputs.note_write(path)
  end)
end

return inputs
