---@meta gpulua.process
-- src/cli/process.c and src/cli/supervisor.c

---@class gpulua.process
---@field select_device fun(id: string): string?
---@field inject fun(plan: string): string?
---@field run fun(chunk: function, ...: string): boolean, any
---@field stop_listening fun()
---@field signal fun(): integer?
---@field exit fun(status: integer, idle: boolean)
---@field path_kind fun(path: string): "file"|"folder"|"other"|nil
---@field write_obstacle fun(path: string): string?
---@field list_folder fun(path: string): string[]
---@field start_child fun(): file*?
---@field send fun(text: string)
---@field stop_child fun()
---@field wait_for_child fun(): integer, string?
local process = {}

return process
