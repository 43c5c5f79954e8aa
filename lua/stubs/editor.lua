---@meta gpulua.editor
-- src/cli/editor.c

---Takes the line up to the cursor. Returns text to insert there and text to print above the line.
---@alias gpulua.Completer fun(line: string): string?, string?

---@class gpulua.editor
---@field start fun(max_entries: integer)
---@field read fun(prompt: string, complete: gpulua.Completer): string? nil at the end of the input, or after a signal
---@field remember fun(entry: string)
local editor = {}

return editor
