-- Finding and reading the files that a run is made of.
local native = require "gpulua.native"

local sources = {}

local MAX_BYTES = 256 << 20
local OWN_SOURCE = "@" .. native.root .. "/lua/gpulua/"

---io.open as it is before api/inputs.lua wraps it, for files that are not to be recorded as the script's.
sources.open = io.open

---@param path string
---@return string
function sources.folder_of(path)
  local folder = path:match("^(.*)/")
  return folder == "" and "/" or folder or "."
end

---@param path string
---@return string? bytes
---@return string? problem
function sources.read(path)
  local file <close>, problem = sources.open(path, "rb")
  if not file then
    return nil, "cannot read " .. problem
  end
  return sources.read_all(file, path)
end

---@param file file*
---@param path string for messages
---@return string? bytes
---@return string? problem
function sources.read_all(file, path)
  local parts, size = {}, 0
  repeat
    local part, why = file:read(1 << 16)
    if why then
      return nil, ("cannot read %s: %s"):format(path, why)
    end
    parts[#parts + 1], size = part, size + #(part or "")
    if size > MAX_BYTES then
      return nil, ("%s is larger than %d MiB, the limit for a script or a kernel"):format(path, MAX_BYTES >> 20)
    end
  until not part
  return table.concat(parts)
end

---Returns a file's text without a leading byte-order mark, and with LF for CRLF. Refuses a NUL, which every UTF-16 file
---has, and a lone carriage return: a compiler would read past either, and might take the rest for a comment.
---@param bytes string
---@param name string for messages
---@return string? text
---@return string? problem
function sources.text(bytes, name)
  local has_returns = bytes:find("\r", 1, true) -- a plain search, which spares most files the slower patterns
  if bytes:find("\0", 1, true) then
    return nil, name .. " is not UTF-8 text (it is UTF-16, or binary); save it as UTF-8"
  elseif has_returns and bytes:find("\r[^\n]") then
    return nil, name .. " has a carriage return with no line feed after it; save it with LF or CRLF line ends"
  end
  return ((has_returns and bytes:gsub("\r\n", "\n") or bytes):gsub("^\xEF\xBB\xBF", ""))
end

---Returns a file's hash, which for text does not change with CRLF or a byte-order mark.
---@param bytes string
---@return string
function sources.hash(bytes)
  return native.hash(sources.text(bytes, "") or bytes)
end

---Returns the low 64 bits of a text's hash, as a seed.
---@param text string
---@return integer
function sources.hash_number(text)
  return tonumber(native.hash(text):sub(-16), 16)
end

---@param path string
---@return string? stamp which changes whenever the file does; nil if there is no regular file
---@return integer time at which it was last written
function sources.stamp(path)
  local identity, size, time = native.stat(path)
  return identity and ("%s %d %d"):format(identity, size, time), time
end

---Whether a function is in one of gpulua's own modules.
---@param about debuginfo? with its source
---@return boolean
function sources.is_own(about)
  return about ~= nil and about.source:sub(1, #OWN_SOURCE) == OWN_SOURCE
end

---Returns the folder of the innermost calling file that is not gpulua's own, or else the script's folder.
---@return string
function sources.calling_folder()
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "S")
    if not frame then
      break
    elseif frame.source:find("^@") and not sources.is_own(frame) then
      return sources.folder_of(frame.source:sub(2))
    end
  end
  return native.script_folder()
end

---Finds a file. Looks beside the calling code, beside the script, among the bundled files, then in the working folder.
---@param path string
---@return string? found
---@return string? problem
function sources.find(path)
  local tried = {}
  path = native.expand(path)
  for _, folder in ipairs { sources.calling_folder(), native.script_folder(), native.root, "." } do
    local candidate = (path:find("^/") or folder == ".") and path or folder .. "/" .. path
    if native.real_path(candidate) then
      return candidate
    elseif not tried[candidate] then
      tried[candidate], tried[#tried + 1] = true, candidate
    end
  end
  return nil, ("cannot find %s; tried %s"):format(path, table.concat(tried, ", "))
end

---Resolves a path from the command line, so that `find` prefers the working folder's file to others of that name.
---@param path string
---@return string
function sources.as_typed(path)
  path = native.expand(path)
  local real = native.real_path(path)
  return real and real ~= native.real_path(sources.find(path) or path) and real or path
end

---Returns a path relative to the script's folder or gpulua's if possible, so that `find` works after either has moved.
---@param path string
---@return string
function sources.portable(path)
  local real = native.real_path(path) or path
  for _, folder in ipairs { native.script_folder(), native.root } do
    local prefix = (native.real_path(folder) or folder) .. "/"
    if real:sub(1, #prefix) == prefix then
      return real:sub(#prefix + 1)
    end
  end
  return real
end

---Returns the comment that opens a script, without its dashes.
---@param text string
---@return string?
function sources.about(text)
  local lines = {}
  for line in text:gsub("^#[^\n]*\n", ""):gmatch("([^\n]*)\n?") do
    if not line:find("^%-%-") or line:find("^%-%-[-[]") then
      break
    end
    lines[#lines + 1] = line:match("^%-%- ?(.*)")
  end
  return lines[1] and table.concat(lines, "\n")
end

return sources
