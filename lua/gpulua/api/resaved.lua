-- NVRTC cannot read a header that has a byte-order mark or lone carriage returns, so such headers reach it as text.
-- It finds one of those only by the very name that an #include gives, so each of these becomes the file's whole path.
local native = require "gpulua.native"
local sources = require "gpulua.util.sources"

local resaved = {}

---@param text string
---@param beside string? where a name in quotes is sought first
---@param folders string[]
---@param known table<string, string> the headers, by their whole paths
---@return string
local function with_whole_paths(text, beside, folders, known)
  local rewritten = text:gsub('(#[ \t]*include[ \t]*)(["<])([^"<>\n]+)[">]', function(directive, opener, name)
    for i = opener == '"' and beside and 0 or 1, #folders do
      local real = native.real_path(name:find("^/") and name or (folders[i] or beside) .. "/" .. name)
      if real and known[real] then
        return not real:find('["\n]') and ('%s"%s"'):format(directive, real)
      end
    end
  end)
  return rewritten
end

---Adds an option for each header.
---@param source string
---@param headers { path: string, text: string }[]
---@param folders string[] where the compiler looks, the source's own first
---@param options string[]
---@return string source
function resaved.include(source, headers, folders, options)
  local known = {}
  for _, header in ipairs(headers) do
    known[native.real_path(header.path) or header.path] = sources.text(header.text, header.path)
  end
  for _, header in ipairs(headers) do
    local real = native.real_path(header.path) or header.path
    local text = known[real] and with_whole_paths(known[real], sources.folder_of(header.path), folders, known)
    options[#options + 1] = text and ("--header=%s\n%s"):format(real, text)
  end
  return with_whole_paths(source, nil, folders, known)
end

return resaved
