---@meta gpulua.native
-- The C functions that the Lua half calls: src/bind/native.c, and src/bind/types/module.c for the compiler.

---@class gpulua.CompileRequest
---@field source string
---@field file string
---@field arch string? nil for the host
---@field options string[]
---@field kernels string[]? nil for every kernel that is not a template
---@field headers string? identifies the headers' contents; nil bypasses the cache
---@field nvcc boolean

---@class gpulua.native
---@field root string the folder with lua/ and kernels/
---@field toolkit string? the CUDA version built against
---@field fail fun(message: string) raises at the script's line
---@field describe fun(value: any): string
---@field check_keys fun(options: any, keys: string[])
---@field check_body fun(body: any, what: string)
---@field measure fun(on: gpulua.Context, bodies: table, resets: table, method: table, open_session: function?): table[]
---@field hash fun(bytes: string): string
---@field script_folder fun(folder: string?): string returns the folder, which the first one given sets
---@field extra_counters fun(...: string): string[] adds any given --counters events, and returns them all
---@field real_path fun(path: string): string?
---@field expand fun(path: string): string with a leading ~/ replaced by the home folder
---@field sync_all fun()
---@field release fun(): integer frees what is closed or collected, and counts the objects left
---@field fault fun(): string? why this process can no longer use CUDA
---@field in_body fun(): boolean
---@field members fun(): table<string, table<string, function|integer>> by kind of handle, its methods and its fields
---@field cpus fun(): integer
---@field host_name fun(): string
---@field width fun(text: string): integer terminal cells; an unprintable character or an invalid byte counts as one
---@field outbox fun(): table[]?
---@field json fun(value: any): string
---@field from_json fun(text: string): table?, string?
---@field compile fun(request: gpulua.CompileRequest): string?, string, string, table cubin, PTX, log, symbols by name
---@field includes fun(source: string, options: string[]): string[], boolean the headers' paths, and whether that is all
---@field sass fun(cubin: string?, kernel: string?): string
---@field compile_module fun(context: gpulua.Context, request: gpulua.CompileRequest): gpulua.Module, string[]
---@field load_module fun(context: gpulua.Context, file: string, image: string): gpulua.Module
local native = {}

return native
