-- Checks the paths that --out names, and writes whole files.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"

local output_paths = {}

---@class gpulua.Target
---@field path string
---@field kind string its extension
---@field real_path string the real path, which is the same for every name of one file

---Returns a path's real path if the file can be written. Tests that by opening it, and removes a file that this made.
---@param path string
---@return string? place
---@return string? problem
function output_paths.probe(path)
  local kind = process.path_kind(path)
  if kind == "other" then -- opening a pipe would wait for its reader
    return path
  end
  process.make_folders(sources.folder_of(path))
  local file, why = io.open(path, "ab")
  if not file then
    return nil, "cannot write " .. why
  end
  file:close()
  local place = native.real_path(path) or path
  if not kind then
    os.remove(place)
  end
  return place
end

---Checks that each path has an allowed extension and can be written. Makes missing folders, and changes no file.
---@param paths string[]
---@param kinds string the extensions allowed, as in ".jsonl .csv"
---@return gpulua.Target[]? targets each file once
---@return string? problem
function output_paths.check(paths, kinds)
  local found, seen = {}, {}
  for _, given in ipairs(paths) do
    local path = native.expand(given)
    local kind = path:lower():match("%.(%w+)$")
    if not kind or not (kinds .. " "):find("." .. kind .. " ", 1, true) then
      return nil, ("--out %s: the name must end in one of %s"):format(path, kinds)
    end
    local place, problem = output_paths.probe(path)
    if not place then
      return nil, problem
    end
    found[#found + 1], seen[place] = not seen[place] and { path = path, kind = kind, real_path = place } or nil, true
  end
  return found
end

---Ends the run if a .jsonl target exists already and --overwrite was not given.
---@param found gpulua.Target[]
---@param overwrite boolean?
function output_paths.check_overwrite(found, overwrite)
  for _, target in ipairs(found) do
    if target.kind == "jsonl" and process.path_kind(target.path) == "file" and not overwrite then
      check.refuse("%s already exists; pass --overwrite to replace it", target.path)
    end
  end
end

---@param path string
---@param bytes string
---@return string? problem
function output_paths.save(path, bytes)
  local file, why = io.open(path, "wb")
  if not file then
    return "cannot write " .. why
  end
  local _, unwritten = file:write(bytes)
  local _, unclosed = file:close()
  return (unwritten or unclosed) and ("cannot write %s: %s"):format(path, unwritten or unclosed)
end

return output_paths
