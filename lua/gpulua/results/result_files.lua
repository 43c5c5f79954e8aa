-- The results files that a command is given, as one dataset. Each function ends the run if it cannot.
local check = require "gpulua.util.check"
local dataset = require "gpulua.results.dataset"
local native = require "gpulua.native"
local process = require "gpulua.process"
local reader = require "gpulua.results.reader"

local result_files = {}

---@class gpulua.Paths
---@field [integer] string
---@field listed boolean? whether any is from a folder

---Whether merge made a file, or it is empty.
---@param path string
---@return boolean
local function is_merged(path)
  local file <close> = io.open(path, "rb")
  local line = file and file:read("l")
  return not line or (native.from_json(line) or {}).task ~= nil
end

---Returns the files that a command's arguments name. A folder stands for its .jsonl files, except one in `outputs` that
---an earlier merge made.
---@param words string[]
---@param outputs gpulua.Target[]
---@return gpulua.Paths paths each file once
function result_files.paths(words, outputs)
  local paths, seen, written = {}, {}, {}
  for _, target in ipairs(outputs) do
    written[target.real_path] = target.path
  end
  for _, word in ipairs(words) do
    word = native.expand(word)
    local is_folder, any = process.path_kind(word) == "folder", false
    for _, name in ipairs(is_folder and process.list_folder(word) or { word }) do
      local path = is_folder and word:gsub("/*$", "/", 1) .. name or name
      local place = (not is_folder or name:lower():find("^[^.].*%.jsonl$")) and (native.real_path(path) or path)
      if written[place] and not (is_folder and is_merged(path)) then
        check.refuse("--out %s is also a file to read", written[place])
      elseif place and not written[place] then
        paths[#paths + 1], seen[place], any = not seen[place] and path or nil, true, true
      end
    end
    paths.listed = paths.listed or is_folder
    if not any then
      check.refuse("the folder %s has no .jsonl file", word)
    end
  end
  return paths
end

---Reads the files into one dataset. If there are several, an empty one counts as a task that was cut short.
---@param paths gpulua.Paths
---@param visit gpulua.Visitor?
---@return gpulua.Dataset data
function result_files.load(paths, visit)
  local data = dataset.new()
  collectgarbage("incremental", 400) -- collect less often, since nearly all that is read stays in use
  for _, path in ipairs(paths) do
    local problem = reader.load(data, path, visit, paths[2] ~= nil)
    if problem then
      check.refuse("%s", problem)
    end
  end
  return data
end

return result_files
