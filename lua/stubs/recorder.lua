---@meta gpulua.recorder
-- src/bind/profile.c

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

---@class gpulua.recorder
---@field prepare fun(trace: integer?, label: string?): string? begins an empty profile, or returns the problem
---@field start fun()
---@field stop fun() also ends the calls under way, including those of a child process that has died
---@field read fun(): gpulua.Tree?
---@field close_trace fun(): string? the problem, if any
---@field profile fun(...: any): gpulua.Tree, gpulua.Tree, ... the call's tree before and after, then results
local recorder = {}

return recorder
