---@meta cublas
-- src/modules/cublas.c. Call these through context:call.

---@class cublas
---@field open fun(workspace: gpulua.Buffer): userdata
---@field gemm fun(handle: userdata, stream: gpulua.Stream, c: gpulua.Buffer, a: gpulua.Buffer, b: gpulua.Buffer)
---@field close fun(handle: userdata)
local cublas = {}

return cublas
