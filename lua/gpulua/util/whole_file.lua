-- The one way to write a file: to a draft beside it, which is then renamed. A kill or a full disk at any moment leaves
-- the old file or the new one.
local native = require "gpulua.native"

local whole_file = {}

---A file's bytes, or a function that gives its next part at each call, and then nil.
---@alias gpulua.Content string|fun(): string?

---@param name string
---@param why string?
---@return string? problem
function whole_file.problem(name, why)
  return why and ("cannot write %s: %s"):format(name, why)
end

---Returns a list of texts as content, in parts that are large enough to write quickly.
---@param texts string[]
---@return gpulua.Content
function whole_file.joined(texts)
  local PART, done = 1000, 0
  return function()
    done = done + PART
    return texts[done - PART + 1] and table.concat(texts, "", done - PART + 1, math.min(#texts, done))
  end
end

---@param path string
---@param content gpulua.Content
---@param name string? for messages, if not the path
---@return string? problem
function whole_file.save(path, content, name)
  local draft <close>, why = native.draft(path)
  if draft and type(content) == "string" then
    why = draft:write(content)
  elseif draft then
    repeat
      local part = content()
      why = part and draft:write(part)
    until why or not part
  end
  return whole_file.problem(name or path, why or draft and draft:commit())
end

return whole_file
