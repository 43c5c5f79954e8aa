-- The files named by --out. They belong to the supervising process.
local native = require "gpulua.native"
local process = require "gpulua.process"

---@class gpulua.Output
---@field paths string[]
---@field files file*[]? opened by the first record
local Output = {}
Output.__index = Output

local output = {}

---Checks the paths without touching them.
---@param paths string[]
---@param overwrite boolean?
---@return gpulua.Output? output
---@return string? problem
function output.new(paths, overwrite)
  local distinct, seen = {}, {}
  for _, path in ipairs(paths) do
    local kind = process.path_kind(path)
    local obstacle = kind == "folder" and "it is a folder" or process.write_obstacle(path)
    if not path:lower():find("%.jsonl$") then
      return nil, ("--out %s: this version writes only .jsonl files"):format(path)
    elseif obstacle then
      return nil, ("cannot write %s: %s"):format(path, obstacle)
    elseif kind == "file" and not overwrite then
      return nil, ("%s already exists; pass --overwrite to replace it"):format(path)
    end
    local folder, name = path:match("^(.-)([^/]*)$")
    local place = native.real_path(path) or native.real_path(folder .. ".") .. "/" .. name
    if not seen[place] then
      seen[place] = true
      table.insert(distinct, path)
    end
  end
  return setmetatable({ paths = distinct }, Output), nil
end

---@param text string whole records
---@return string? problem
function Output:write(text)
  self.files = self.files or {}
  local problem
  for i, path in ipairs(self.paths) do
    local file, why = self.files[i], nil
    if not file then
      file, why = io.open(path, "w") --[[@as file*]]
      self.files[i] = file
    end
    if file then
      why = select(2, file:write(text)) or select(2, file:flush())
    end
    problem = problem or why and ("cannot write %s: %s"):format(path, why)
  end
  return problem
end

---Ends the files of a run that began them.
---@param status integer
---@return string? problem
function Output:finish(status)
  return self.files and self:write(require("gpulua.records").line("end", { status = status }))
end

return output
