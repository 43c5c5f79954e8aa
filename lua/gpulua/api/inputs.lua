-- The files of code that a script loads by itself. Each is recorded, so that --resume can tell when one has changed.
-- A Lua file is compiled from the very bytes that were recorded, and must be text as a script must.
local check = require "gpulua.util.check"
local run_session = require "gpulua.api.run_session"
local sources = require "gpulua.util.sources"

local inputs = {}

local KERNEL_FILES = { cu = true, cuh = true, h = true, hpp = true, inc = true, ptx = true }

local own_loadfile, own_search = loadfile, package.searchers[2]

---Calls a standard function that gpulua has wrapped, so that its error names the script's line and not the wrapper's.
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

---Reads a file, and records it as a source of the run.
---@param name string
---@param path string
---@return string? bytes
---@return string? problem
local function read_source(name, path)
  local bytes, problem = sources.read(path)
  if bytes then
    run_session.source(name, bytes, path)
  end
  return bytes, problem
end

---@param name string by which the file is recorded
---@param path string
---@param ... any `load`'s mode and environment
---@return function? chunk
---@return string? problem
local function load_source(name, path, ...)
  local text, problem = read_source(name, path)
  if text and not text:find("^\27Lua") then
    text, problem = sources.text(text, path)
  end
  if not text then
    return nil, problem
  end
  return inputs.relay("loadfile", load, text:gsub("^#", "--"), "@" .. path, ...)
end

---@param name string
---@return function|string loader or where it was sought
---@return string? path
local function search(name)
  local path = not name:find("^gpulua%.") and name ~= "argparse" and package.searchpath(name, package.path)
  if not path then
    return inputs.relay("require", own_search, name)
  end
  local chunk, problem = load_source(name, path)
  if not chunk then
    check.fail("error loading module '%s' from file '%s':\n\t%s", name, path, problem)
  end
  return assert(chunk), path
end

---Makes `require` record the Lua modules that it loads. A worker calls this before it loads a module for itself.
function inputs.watch_modules()
  if package.searchers[2] == own_search then
    package.searchers[2] = search
  end
end

---@param path any
---@return string?
local function extension_of(path)
  return type(path) == "string" and path:match("%.(%a+)$") or nil
end

---Makes `require`, `loadfile`, `dofile` and `io.open` record the code that they read.
function inputs.watch()
  local globals, open, own_dofile = package.loaded._G, io.open, dofile
  inputs.watch_modules()
  rawset(io, "open", function(path, mode)
    if KERNEL_FILES[extension_of(path)] and not (type(mode) == "string" and mode:find("^[wa]")) then
      read_source(path, path)
    end
    return inputs.relay("open", open, path, mode)
  end)
  function globals.loadfile(path, ...)
    if extension_of(path) == "lua" then
      return load_source(path, path, ...)
    end
    return inputs.relay("loadfile", own_loadfile, path, ...)
  end
  function globals.dofile(path)
    if extension_of(path) == "lua" then
      local chunk, problem = load_source(path, path)
      return (chunk or error(problem, 0))()
    elseif path == nil or type(path) == "string" then
      return own_dofile(path)
    end
    return inputs.relay("dofile", own_dofile, path)
  end
end

return inputs
