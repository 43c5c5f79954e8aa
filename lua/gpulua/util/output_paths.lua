-- The files that flags name: whether each may be written, by whom, and where its bytes go if it may not.
local check = require "gpulua.util.check"
local file_lock = require "gpulua.util.file_lock"
local native = require "gpulua.native"
local own_files = require "gpulua.util.own_files"
local process = require "gpulua.process"
local sources = require "gpulua.util.sources"
local whole_file = require "gpulua.util.whole_file"

local output_paths = {}

---@class gpulua.Target
---@field path string for messages
---@field kind string one of those in own_files.lua
---@field real_path string which is the same for every name of one file
---@field is_stream boolean whether it is a pipe or a device
---@field diverted boolean? whether someone else's file has taken its place, so that it goes by another name
---@field package shard integer? the index of the shard that writes it
---@field package lock gpulua.FileLock?
---@field package stamp string? of the file as it was claimed or last saved
local Target = {}
Target.__index = Target

---Makes missing folders, and changes no file.
---@param path string
---@param kind string
---@return gpulua.Target
function output_paths.new(path, kind)
  local is_stream = process.path_kind(path) == "other"
  process.make_folders(sources.folder_of(path))
  local real_path = is_stream and path or native.resolve(path)
  local self = { path = path, kind = kind, is_stream = is_stream, real_path = real_path }
  return setmetatable(self, Target)
end

---Returns the targets of --out, each once. Ends the run if a path has none of the extensions.
---@param paths string[]
---@param kinds string the extensions allowed, as in ".jsonl .csv"
---@return gpulua.Target[]
function output_paths.list(paths, kinds)
  local found, seen = {}, {}
  for _, given in ipairs(paths) do
    local path = native.expand(given)
    local kind = path:lower():match("%.(%w+)$")
    if not kind or not (kinds .. " "):find("." .. kind .. " ", 1, true) then
      check.refuse("--out %s: the name must end in one of %s", path, kinds)
    end
    local target = output_paths.new(path, kind)
    found[#found + 1], seen[target.real_path] = not seen[target.real_path] and target or nil, true
  end
  return found
end

---Ends the run unless the file that is there, if any, may be replaced.
---@param shard integer? the index of the shard that would write it
function Target:check_contents(shard)
  local is_own, writer = own_files.examine(self.real_path, self.kind)
  if shard and writer and writer ~= tostring(shard) then
    local format = "%s is shard %s's, and shard %d would replace it; put {shard} in the path, or delete that file"
    check.refuse(format, self.path, writer, shard)
  elseif not is_own and self.kind ~= "jsonl" and not native.may_overwrite() then
    check.refuse("%s", own_files.refusal(self.path))
  end
end

---Locks the file until `release`. Ends the run if it cannot be written, or is another's.
---@param shard integer? the index of the shard that writes it
---@param resumes boolean? whether a .jsonl is kept and added to
function Target:claim(shard, resumes)
  if self.is_stream then
    return
  end
  local lock, why = file_lock.take(self.real_path)
  if not lock and not why then
    check.refuse("another gpulua is writing %s; give each its own file, with {shard} or {host} in the path", self.path)
  elseif lock and process.path_kind(self.real_path) then
    local file <close>, refusal = sources.open(self.real_path, "ab")
    why = not file and (refusal --[[@as string]]):sub(#self.real_path + 3) or nil
  end
  check.or_refuse(not why, whole_file.problem(self.path, why))
  self.lock, self.shard, self.stamp = lock, shard, sources.stamp(self.real_path)
  self:check_contents(shard)
  if self.kind == "jsonl" and self.stamp and not resumes and not native.may_overwrite() then
    local advice = resumes == false and "--resume to complete it, or --overwrite" or "--overwrite"
    check.refuse("%s already exists; pass %s to replace it", self.path, advice)
  end
end

function Target:release()
  if self.lock then
    self.lock:release()
  end
end

---Checks the targets of a command, which writes each once and so needs no lasting lock.
---@param targets gpulua.Target[]
function output_paths.check(targets)
  for _, target in ipairs(targets) do
    target:claim()
    target:release()
  end
end

---Returns a path with a word before its extension, as in r.recovered.jsonl.
---@param path string
---@param word string
---@return string
function output_paths.with_word(path, word)
  local stem, extension = path:match("^(.*[^/])(%.[^./]+)$")
  return (stem or path) .. "." .. word .. (extension or "")
end

---Returns the first free path that has the word before its extension, with a number after the word if need be.
---@param path string
---@param word string
---@param is_free (fun(path: string): boolean)? accepts a path at which something exists
---@return string
function output_paths.beside(path, word, is_free)
  local other, number = output_paths.with_word(path, word), 1
  while process.path_kind(other) and not (is_free and is_free(other)) do
    number = number + 1
    other = output_paths.with_word(path, word .. number)
  end
  return other
end

---Returns the path to write to. If the file has changed since it was claimed or saved, and is now someone else's, that
---is a new path beside it.
---@param is_replaceable (fun(path: string): boolean)? accepts a changed .jsonl
---@return string
function Target:destination(is_replaceable)
  local stamp = sources.stamp(self.real_path)
  if stamp and stamp ~= self.stamp then
    local is_own, writer = own_files.examine(self.real_path, self.kind)
    is_own = is_own and self.kind ~= "jsonl" and (writer == tostring(self.shard) or not writer)
    if not (is_own or is_replaceable and is_replaceable(self.real_path)) then
      local other = output_paths.beside(self.real_path, "recovered")
      check.notice("something else has written %s meanwhile, so this run's goes to %s", self.path, other)
      self.path, self.real_path, self.diverted = other, other, true
    end
  end
  process.make_folders(sources.folder_of(self.real_path))
  return self.real_path
end

---@param content gpulua.Content
---@param is_replaceable (fun(path: string): boolean)? as for `destination`
---@return string? problem
function Target:save(content, is_replaceable)
  local problem = whole_file.save(self:destination(is_replaceable), content, self.path)
  self.stamp = problem and self.stamp or sources.stamp(self.real_path)
  return problem
end

return output_paths
