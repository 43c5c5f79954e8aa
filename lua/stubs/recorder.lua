---@meta gpulua.recorder
-- src/bind/profile.c and program.c

---One distinct call under another. Times are nanoseconds, and the last three fields are added by the Lua half.
---@class gpulua.Node: gpulua.Call
---@field id integer
---@field parent integer
---@field thread integer
---@field moves boolean whether it moves memory, so that its bytes have a rate
---@field item boolean whether it is work on a device, and not a call
---@field calls integer
---@field inclusive integer
---@field bytes integer
---@field queued integer
---@field cpu_time integer
---@field inflated integer
---@field records integer
---@field gpu integer
---@field host_device integer
---@field children gpulua.Node[]
---@field exclusive integer
---@field missing integer

---A node and those under it, oldest first, with the fields of tree_summary in src/profile/tree.h.
---@class gpulua.Tree
---@field [integer] gpulua.Node
---@field merged integer
---@field omitted integer
---@field dropped integer
---@field problem string?

---A node of another program's. The fields from `ordinal` on are those of an item.
---@class gpulua.ProgramNode: gpulua.Node
---@field signature string? a kernel's name with its parameters
---@field bare_binary string? the path of the binary that made the call, if that has no debug information
---@field outdated_binary string? the same, if it has been changed or removed since
---@field ordinal integer of its GPU, in its process
---@field shortest integer
---@field longest integer
---@field squares number

---@class gpulua.ProcessGpu
---@field ordinal integer
---@field name string?
---@field uuid string 16 bytes
---@field span integer from the start of its first operation to the end of its last
---@field busy integer

---One process of a program, with the fields of process_facts in src/profile/process_file.h. Its first node has the work
---that no known call queued. The last three fields are added by the Lua half.
---@class gpulua.ProcessTree: gpulua.Tree
---@field [integer] gpulua.ProgramNode
---@field unfinished integer
---@field buffers_out integer
---@field pid integer
---@field driver integer
---@field started integer
---@field exited boolean
---@field running boolean
---@field faulted boolean
---@field lost_events boolean
---@field name string?
---@field numbers string?
---@field python_problem string?
---@field gpus gpulua.ProcessGpu[]
---@field label string
---@field rank integer?
---@field ranks integer?

---How a program ended.
---@class gpulua.Ending
---@field time number
---@field status integer 128 and the signal, if one killed it
---@field signal integer?
---@field signal_name string?

---@alias gpulua.ProcessNamer fun(process: gpulua.ProcessTree): string

---@class gpulua.recorder
---@field run_program fun(words: table, settings: table, relays: any, maps_low: any): gpulua.Ending?, string?, boolean?
---@field read_processes fun(paths: string[], for_trace: gpulua.ProcessNamer?): (gpulua.ProcessTree|string)[]
---@field die_by fun(signal: integer)
---@field prepare fun(trace: integer?, label: string?): string? begins an empty profile, or returns the problem
---@field start fun()
---@field stop fun() also ends the calls under way, including those of a child process that has died
---@field read fun(): gpulua.Tree?
---@field close_trace fun(): string? the problem, if any
---@field profile fun(...: any): gpulua.Tree, gpulua.Tree, ... the call's tree before and after, then results
local recorder = {}

return recorder
