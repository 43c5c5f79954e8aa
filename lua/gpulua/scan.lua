-- What can be learnt from CUDA source without compiling it.
local native = require "gpulua.native"
local sources = require "gpulua.sources"

local scan = {}

---The user's headers that a source may include. Conditions are ignored, so the list can only be too long.
---@param source string
---@param folders string[] where the compiler looks
---@return { path: string, text: string }[] headers
---@return boolean complete false when a macro or a test decides what is included
function scan.headers(source, folders)
  local found, seen, complete = {}, {}, true

  ---@param text string
  ---@param beside string?
  local function visit(text, beside)
    text = text:gsub("\\\r?\n", "")
    complete = complete and not text:find("__has_include", 1, true)
    for rest in text:gmatch("#[ \t]*include([^\n]*)") do
      local name = rest:match('^%s*"([^"]+)"') or rest:match("^%s*<([^>]+)>")
      complete = complete and name ~= nil
      for i = 0, name and #folders or -1 do
        local folder = i == 0 and (beside or ".") or folders[i]
        local path = name:find("^/") and name or folder .. "/" .. name
        local real = native.real_path(path)
        local header = real and not seen[real] and sources.read(real)
        if real and header then
          seen[real] = true
          found[#found + 1] = { path = path, text = header }
          visit(header, sources.folder_of(path))
        end
      end
    end
  end

  visit(source)
  return found, complete
end

---The names of the __global__ functions that a source defines: plain ones, and templates.
---@param source string
---@return string[] plain
---@return string[] templates
function scan.kernels(source)
  local plain, templates, seen = {}, {}, {}
  local code = source:gsub("//[^\n]*", ""):gsub("/%*.-%*/", ""):gsub("__%w[%w_]*__%s*%b()", "")
  for statement in code:gmatch("[^;{}]+") do
    local before, name = statement:match("^(.*)__global__[^(]-%f[%w_]([%a_][%w_]*)%s*%(")
    if name and not seen[name] then
      seen[name] = true
      table.insert(before:find("%f[%w_]template%s*<") and templates or plain, name)
    end
  end
  return plain, templates
end

return scan
