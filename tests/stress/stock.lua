-- The handles that random calls draw on: a few of each kind, in several contexts, some of them closed.
local draw = require "draw"

local Stock = {}
Stock.__index = Stock

local SLOTS, CONTEXTS, MAX_OPERATIONS, MAX_STRUCT_BYTES = 12, 3, 100, 512

-- These touch no argument's memory, so no argument can make them fault.
Stock.SOURCE = [[
struct pair { int a; float b; };
__device__ int total, table[4];
extern "C" __global__ void none() { atomicAdd(&total, 1); }
extern "C" __global__ void many(float *p, void *q, int n, double x, bool b, pair s) { atomicAdd(&table[n & 3], 1); }
]]

-- Its own cudaGetLastError keeps CUDA's runtime from starting, which it cannot on the stand-in driver.
Stock.HOST_SOURCE = [[
#if defined __CUDACC__ && !defined __CUDA_ARCH__
extern "C" cudaError_t cudaGetLastError() { return cudaSuccess; }
#endif
int twice(float *, int n, cudaStream_t) { return 2 * (n & 255); }
]]

function Stock.is_open(handle) return not tostring(handle):find(" %(closed%)$") end

local makers = {
  device = function(_, ctx) return ctx.device end,
  context = function(_, ctx) return ctx end,
  stream = function(_, ctx) return ctx:stream() end,
  event = function(self) return self:get("stream"):record() end,
  buffer = function(_, ctx) return ctx:alloc("f32", { 4, 8 }):fill(0) end,
  module = function(_, ctx) return ctx:module { source = Stock.SOURCE } end,
  kernel = function(self) return self:get("module"):kernel(draw.one("none", "many")) end,
  graph = function(self, ctx) return ctx:capture(self:get "bound launch") end,
  flow = function(_, ctx) return ctx:tasks() end,
  token = function(self) return self:get("flow"):token() end,
  ["struct type"] = function() return gpu.struct { { "a", "i32" }, { "b", "f32" } } end,
  ["bound launch"] = function(self) return self:get("module"):kernel("none"):bind { threads = 1 } end,
  ["host function"] = function(_, ctx) return ctx:host_function { source = Stock.HOST_SOURCE, name = "twice" } end,
  ["bound call"] = function(self) return self:get("host function"):bind(gpu.null, 1) end,
  ["counter session"] = function(_, ctx) return ctx:counters({ "perf::TASK-CLOCK" }, { optional = true }) end,
  ["tensor map"] = function(_, ctx) return ctx:alloc("f32", 8):tensor_map { box = 4 } end,
  texture = function(_, ctx) return ctx:texture(ctx:alloc("f32", { 3, 5 })) end,
  surface = function(_, ctx) return ctx:surface(ctx:alloc("f32", { 3, 5 })) end,
}

function Stock.new(handles)
  local self = setmetatable({ kinds = draw.keys(makers), slots = {}, contexts = {} }, Stock)
  for _, kind in ipairs(self.kinds) do
    self.slots[kind] = {}
  end
  for _, handle in ipairs(handles or {}) do
    self:add(handle)
  end
  return self
end

local function is_small(handle, kind)
  if kind == "graph" or kind == "flow" then
    return handle.operations <= MAX_OPERATIONS
  end
  return kind ~= "struct type" or handle.size <= MAX_STRUCT_BYTES
end

-- What it pushes out is left to the collector, except a context, which is large on a GPU.
function Stock:add(handle)
  local kind = type(handle) == "userdata" and getmetatable(handle)
  if not self.slots[kind] or select(2, pcall(is_small, handle, kind)) == false then
    return
  end
  local slots = self.slots[kind]
  slots[#slots < SLOTS and #slots + 1 or math.random(SLOTS)] = handle
  if kind == "context" and not self.contexts[handle] then
    self.contexts[handle], self.contexts[#self.contexts + 1] = true, handle
    if #self.contexts > CONTEXTS then
      local oldest = table.remove(self.contexts, 1)
      self.contexts[oldest] = nil
      pcall(oldest.close, oldest)
    end
  end
  return handle
end

-- The context that the next call is mostly about.
function Stock:choose_context()
  local ctx = self.contexts[1] and draw.chance(0.5) and draw.among(self.contexts)
  self.context = ctx and Stock.is_open(ctx) and ctx or self:add(gpu.context())
end

function Stock:any()
  local slots = self.slots[draw.among(self.kinds)]
  return slots[1] and draw.among(slots) or self.context
end

-- An open one of the chosen context, made if need be. This raises where that cannot be done at the moment.
function Stock:get(kind, suits, make)
  local slots, start = self.slots[kind], math.random(SLOTS)
  for i = 1, kind == "context" and 0 or #slots do
    local handle = slots[(start + i) % #slots + 1]
    local ours = Stock.is_open(handle) and (kind == "device" or kind == "struct type" or handle.context == self.context)
    if ours and is_small(handle, kind) and (not suits or suits(handle)) then
      return handle
    end
  end
  return self:add((make or makers[kind])(self, self.context))
end

return Stock
