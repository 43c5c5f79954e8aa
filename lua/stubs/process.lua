---@meta gpulua.process
-- src/cli/process.c, disk.c, members.c and supervisor.c

---@class gpulua.process
---@field select_device fun(id: string): string?
---@field set_local_rank fun(rank: integer)
---@field silence fun() sends stderr nowhere
---@field run fun(chunk: function, ...: string): boolean, any
---@field stop_listening fun()
---@field signal fun(): integer?
---@field interact fun(last_words: string) keeps Ctrl-C from ending the process, and has a crash say those words
---@field interrupt fun() does what Ctrl-C does
---@field clear_interrupt fun(): boolean forgets a Ctrl-C, and tells whether there was one
---@field exit fun(status: integer, idle: boolean, tidy: boolean?) tidy closes every context first
---@field path_kind fun(path: string): "file"|"folder"|"other"|nil
---@field list_folder fun(path: string): string[]
---@field make_folders fun(path: string, private: boolean?)
---@field lock fun(file: file*): boolean
---@field truncate fun(file: file*, bytes: integer): boolean?, string?
---@field terminal_width fun(file: file*): integer?
---@field start_child fun(): boolean true in the parent
---@field send fun(text: string)
---@field receive fun(seconds: number?): string?
---@field pause fun(seconds: number)
---@field stop_child fun()
---@field stop_orphan fun(id: integer): boolean
---@field wait_for_child fun(): integer, string?, boolean
---@field stopping fun(): boolean whether the parent has had a signal
---@field start_member fun(): file*? in the new process, what its leader hears
---@field hear_members fun(): table<integer, string|integer>?, integer? texts or exit statuses; at the end, any signal
---@field stop_members fun()
---@field dismiss_members fun()
---@field id fun(): integer
local process = {}

return process
