-- Parses the annotations in lua/stubs/gpulua.lua for the REPL's help. Type names lose their "gpulua." prefix.
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

---@class gpulua.Slot a field, a parameter or a result
---@field name string
---@field type string
---@field about string

---@class gpulua.Entry a class, an alias or a function
---@field name string such as Buffer, Buffer:fill or gpu.measure
---@field about string
---@field fields gpulua.Slot[]
---@field params gpulua.Slot[]?
---@field returns gpulua.Slot[]
---@field functions gpulua.Entry[]
---@field parent string?
---@field alias string? the type that it stands for

---Splits text after its leading type, which ends at the first blank that is outside brackets and not after a `:`.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local depth = 0
  for at, character in text:gmatch("()(.)") do
    depth = depth + (character:find("[({<[]") and 1 or character:find("[]>})]") and -1 or 0)
    if character == " " and depth == 0 and text:sub(at - 1, at - 1) ~= ":" then
      return text:sub(1, at - 1), text:sub(at + 1)
    end
  end
  return text, ""
end

---@param name string
---@param text string
---@return gpulua.Slot
local function slot(name, text)
  local kind, about = split_type(text)
  return { name = name, type = kind, about = about }
end

---@return gpulua.Entry
local function blank()
  return { name = "", about = "", fields = {}, returns = {}, functions = {} }
end

---The entries by name. The module itself is "gpu".
---@type table<string, gpulua.Entry>
local entries = {}

---@param entry gpulua.Entry
---@param tag string
---@param text string
local function add_tag(entry, tag, text)
  local name, rest = text:match("^([^%s:]+):?%s*(.*)")
  if tag == "class" then
    entry.name, entry.parent = name == "gpulua" and "gpu" or name, rest:match("^%w+")
    entries[entry.name] = entry
  elseif tag == "alias" then
    entry.name, entry.alias, entries[name] = name, split_type(rest), entry
  elseif tag == "field" then
    table.insert(entry.fields, slot(name, rest))
  elseif tag == "param" then
    entry.params = entry.params or {}
    table.insert(entry.params, slot(name, rest))
  elseif tag == "return" then
    table.insert(entry.returns, slot("", text))
  end
end

local entry = blank()
for line in assert(sources.read(native.root .. "/lua/stubs/gpulua.lua")):gmatch("([^\n]*)\n") do
  local tag, text = line:match("^%-%-%-@(%a+) (.*)")
  local name, owner = line:match("^function ((%w+)[.:][%w_]+)")
  if tag then
    add_tag(entry, tag, (text:gsub("gpulua%.", "")))
  elseif line:find("^%-%-%-") then
    entry.about = (entry.about == "" and "" or entry.about .. " ") .. line:sub(4)
  elseif name then
    entry.name, entry.params, entries[name] = name, entry.params or {}, entry
    table.insert(entries[owner].functions, entry)
  end
  entry = line:find("^%-%-%-") and entry or blank()
end

return entries
