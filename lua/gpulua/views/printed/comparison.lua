-- The metatable of gpu.compare's results, which print as a table.
-- It is a module, so that parallel_for passes it by name and does not copy it.
local metatable = {}

---Falls back on the table's address if a script has changed the table too much.
---@param value table
---@return string
function metatable.__tostring(value)
  local drawn, text = pcall(require("gpulua.views.printed.row_table").of_comparison, value)
  return drawn and text or ("table: %p"):format(value)
end

return metatable
