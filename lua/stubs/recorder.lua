---@meta gpulua.recorder
-- src/bind/profile.c

---One distinct call under another. Times are nanoseconds, and the last three fields are added by gpulua.profile.
---@class gpulua.Node: gpulua.Call
---@field id integer
---@field parent integer
---@field thread integer
---@field moves boolean whether its bytes have a rate
---@field item boolean whether it is work on a device and no call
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

---A node and those under it, in the order of their making, with src/profile/tree.h's summary.
---@class gpulua.Tree
---@field [integer] gpulua.Node
---@field merged integer
---@field omitted integer
---@field dropped integer
---@field problem string?

---@class gpulua.recorder
---@field prepare fun(trace: string?): string? begins an empty profile, or gives the problem
---@field start fun()
---@field stop fun() in the parent, ends the calls that a dead child was in
---@field read fun(): gpulua.Tree?
---@field close_trace fun(): string?
---@field profile fun(...: any): gpulua.Tree, gpulua.Tree, ... the tree under the call, before and after
local recorder = {}

return recorder
