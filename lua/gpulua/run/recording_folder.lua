-- The folder that gpulua record writes. It is made as a hidden draft beside its place, and renamed when it is whole.
local check = require "gpulua.util.check"
local file_lock = require "gpulua.util.file_lock"
local manifest = require "gpulua.api.recording.manifest"
local native = require "gpulua.native"
local parameters = require "gpulua.api.recording.parameters"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"
local whole_file = require "gpulua.util.whole_file"

local recording_folder = {}

local OWN_FILES = { [manifest.NAME] = true }
for _, name in ipairs(manifest.FILES) do
  OWN_FILES[name] = true
end

---@class gpulua.RecordingFolder
---@field path string as the user gave it
---@field draft string where the program's processes write
---@field package real_path string
---@field package lock gpulua.FileLock
local Folder = {}
Folder.__index = Folder

---Returns a file in a folder that no recording has, and whether the folder has anything at all.
---@param folder string
---@return string? other
---@return boolean has_any
local function look_into(folder)
  local has_any = false
  for _, name in ipairs(process.list_folder(folder)) do
    local path = folder .. "/" .. name
    local is_part = name:find("^%d+$") and process.path_kind(path) == "folder" and native.real_path(path) == path
    local other = is_part and look_into(path) or not (is_part or OWN_FILES[name] or name:find("^%.%.?$")) and path
    if other then
      return other, true
    end
    has_any = has_any or not name:find("^%.%.?$")
  end
  return nil, has_any
end

---Returns why the folder's place is not free.
---@return string?
function Folder:obstacle()
  local kind, other, has_any = process.path_kind(self.real_path), look_into(self.real_path)
  if kind and kind ~= "folder" then
    return self.path .. " exists, and is not a folder; choose another name"
  elseif other then
    return ("%s holds %s, which is no part of a recording; choose another folder"):format(self.path, other)
  elseif has_any and not native.may_overwrite() then
    return self.path .. " already holds a recording; pass --overwrite to replace it"
  end
end

---Claims the folder, and makes an empty draft. Ends the run if that cannot be done.
---@param path string
---@return gpulua.RecordingFolder
function recording_folder.claim(path)
  local bare = native.expand(path):gsub("(.)/+$", "%1")
  process.make_folders(sources.folder_of(bare))
  local self = setmetatable({ path = path, real_path = native.resolve(bare) }, Folder)
  local obstacle = self:obstacle()
  check.or_refuse(not obstacle, obstacle)
  local lock, why = file_lock.take(self.real_path)
  why = why and whole_file.problem(path, why) or ("another gpulua is writing %s"):format(path)
  self.lock = check.or_refuse(lock, why)
  self.draft = self.lock.path:gsub("%.lock$", ".draft")
  process.remove_tree(self.draft) -- which a killed run may have left
  process.make_folders(self.draft, true)
  local problem = whole_file.save(self.draft .. "/counts", ("\0"):rep(16), path)
  check.or_refuse(not problem, problem)
  return self
end

function Folder:__close()
  process.remove_tree(self.draft)
  self.lock:release()
end

---Returns how many launches were selected, and the symbols of all kernels that were launched.
---@return integer
---@return string[]
function Folder:launches()
  local symbols, seen = {}, {}
  for symbol in (sources.read(self.draft .. "/launched") or ""):gmatch("([^\n]+)\n") do
    symbols[#symbols + 1], seen[symbol] = not seen[symbol] and symbol or nil, true
  end
  return string.unpack("=i8", (sources.read(self.draft .. "/counts") or "") .. ("\0"):rep(8)), symbols
end

---Returns why a launch cannot be replayed, where that depends on the types of its parameters.
---@param found gpulua.Manifest
---@return string?
local function refusal_of(found)
  local types = parameters.of_symbol(found.symbol, #found.arguments)
  for _, texture in ipairs(found.textures) do
    if texture.refused and parameters.may_be_texture(types[texture.argument]) then
      local format = "cannot record %s: its argument %d is %s, which cannot be rebuilt"
      return format:format(native.demangle(found.symbol), texture.argument, texture.refused)
    end
  end
end

---Makes a recording from the files that the program's process has left.
---@param from string
---@param to string
---@return gpulua.Manifest?
---@return string? problem nil if the process has told of it already
local function finish(from, to)
  local found = native.from_json(sources.read(from .. "/launch.json") or "")
  local cubin = sources.read(from .. "/kernel.cubin")
  if not (found and cubin) then
    return nil, not native.stat(from .. "/problem") and "the program ended while a launch was being recorded" or nil
  end
  local problem = refusal_of(found)
  process.make_folders(to, true)
  found.cubin = { bytes = #cubin, hash = native.hash(cubin) }
  for _, name in ipairs { "before", "after" } do
    if not problem then
      found[name], problem = native.pack(from .. "/" .. name, ("%s/%s.zst"):format(to, name))
    end
    os.remove(from .. "/" .. name)
  end
  problem = problem or whole_file.save(to .. "/kernel.cubin", cubin)
  problem = problem or whole_file.save(to .. "/" .. manifest.NAME, manifest.encode(found))
  return not problem and found or nil, problem
end

---Puts the finished folder in its place. If something has come there meanwhile, it goes beside that.
---@param made string
---@return string? problem
function Folder:commit(made)
  local obstacle, old = self:obstacle(), self.draft .. "/old"
  if obstacle then
    self.real_path = require("gpulua.util.output_paths").beside(self.real_path, "recovered")
    self.path = self.real_path
    check.notice("%s. This recording goes to %s", obstacle:match("^[^;]*"), self.path)
  end
  local has_old = os.rename(self.real_path, old)
  local is_moved, why = os.rename(made, self.real_path)
  if has_old and not is_moved then
    os.rename(old, self.real_path)
  end
  return whole_file.problem(self.path, not is_moved and why or nil)
end

---Finishes the recordings, and puts those that succeeded in the folder: one alone, or else numbered from 1.
---@param taken integer how many the program has begun
---@param is_several boolean
---@return { path: string, manifest: gpulua.Manifest }[] recordings
function Folder:save(taken, is_several)
  local made, recordings = self.draft .. "/made", {}
  process.umask(tonumber("077", 8))
  for number = 1, taken do
    local inner = is_several and "/" .. #recordings + 1 or ""
    local found, problem = finish(self.draft .. "/" .. number, made .. inner)
    recordings[#recordings + 1] = found and { path = inner, manifest = found }
    if not found then
      process.remove_tree(made .. inner)
    end
    if problem then
      check.notice("%s", problem)
    end
  end
  local listing = recordings[1] and is_several and manifest.encode { recordings = #recordings }
  local problem = listing and whole_file.save(made .. "/" .. manifest.NAME, listing, self.path)
  problem = problem or recordings[1] and self:commit(made)
  if problem then
    check.notice("%s", problem)
    return {}
  end
  for _, each in ipairs(recordings) do
    each.path = self.path:gsub("(.)/+$", "%1") .. each.path
  end
  return recordings
end

return recording_folder
