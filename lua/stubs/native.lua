---@meta gpulua.native
-- The C functions that the Lua half calls: src/bind/native.c and files.c, and types/module.c for the compiler.

---@class gpulua.CompileRequest
---@field source string
---@field file string
---@field arch string? nil for the host
---@field options string[]
---@field kernels string[]? nil for every kernel that is not a template
---@field headers string? identifies the headers' contents; nil bypasses the cache
---@field nvcc boolean

---A file that is being replaced. Each method but `descriptor` returns the system's reason if it fails.
---@class gpulua.Draft
---@field write fun(self: gpulua.Draft, bytes: string): string?
---@field commit fun(self: gpulua.Draft, other: string?): string? renames it to its target, or to that path
---@field close fun(self: gpulua.Draft) removes it, unless it was committed
---@field descriptor fun(self: gpulua.Draft): integer

---A temporary folder, which is removed when it is closed.
---@class gpulua.Scratch
---@field path fun(self: gpulua.Scratch): string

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
---@field resolve fun(path: string): string as real_path, for a file that need not exist
---@field stat fun(file: string|file*): string?, integer, integer a regular file's identity, size and time
---@field file_time fun(): integer the time that a file would get now
---@field hash_file fun(file: file*): string?
---@field draft fun(path: string): gpulua.Draft?, string?
---@field scratch fun(): gpulua.Scratch?, string?
---@field remove_abandoned fun() removes the temporary folders of processes that have ended
---@field may_overwrite fun(given: boolean?): boolean whether --overwrite was given, which `true` sets
---@field limit_cache fun(bytes: integer)
---@field nvrtc_version fun(): string?
---@field digest fun(value: any, skipped: table, found: table?): integer see src/bind/digest.c
---@field next_seed fun(): integer from the sequence of buffer:random
---@field branch_seeds fun(seed: integer, index: integer) switches this thread to another such sequence
---@field seed_workers fun(seed: integer)
---@field sync_all fun()
---@field release fun(): integer frees what is closed or collected, and counts the objects left
---@field allocated fun(): integer the bytes of all buffers so far, freed ones too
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
