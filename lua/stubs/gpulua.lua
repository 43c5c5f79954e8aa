---@meta gpulua
-- The public API, for editors and the type checker. docs/api.md has the details.

---@alias gpulua.Type string|gpulua.Struct a scalar such as "f32", a pointer such as "f32*", or a struct
---@alias gpulua.Dimensions integer|integer[] x, or { x, y, z }
---@alias gpulua.Body gpulua.BoundLaunch|fun(stream: gpulua.Stream)

---@class gpulua.Handle
local Handle = {}

---Lets go of the object, which lasts for as long as queued work needs it. Closing twice is harmless.
function Handle:close() end

---@class gpulua.Counter
---@field name string
---@field description string
---@field unit string

---@class gpulua.Device: gpulua.Handle
---@field id string "cuda:N" or "host"
---@field kind "cuda"|"host"
---@field name string
---@field memory integer bytes
---@field sm_count integer multiprocessors, or CPUs
---@field l2_size integer? bytes
---@field peak_bandwidth integer? bytes per second at the memory's pins
---@field uuid string?
---@field compute_capability string? such as "9.0"
---@field arch string? such as "sm_90"
---@field driver string?
---@field clock integer? the nominal peak, in Hz
---@field memory_clock integer? Hz
---@field bus_width integer? bits
---@field ecc boolean?
---@field numa_node integer?
local Device = {}

---The primary context.
---@return gpulua.Context
function Device:context() end

---@return gpulua.Context
function Device:new_context() end

---@param name string a CU_DEVICE_ATTRIBUTE_, with or without that prefix, in any case
---@return integer
function Device:attribute(name) end

---@param pattern string? a part of a name, with * and ? as wildcards
---@return gpulua.Counter[]
function Device:counters(pattern) end

---@class gpulua.Readings
---@field sm_clock integer? Hz
---@field memory_clock integer? Hz
---@field power number? watts
---@field throttle string[]? what holds the clock down

---The device's present state, from NVML; or nil and the reason.
---@return gpulua.Readings?
---@return string?
function Device:sensors() end

---@class gpulua.AllocOptions
---@field name string?
---@field memory "device"|"pinned"|"pageable"|"managed"|nil
---@field numa integer? the node for host memory

---@class gpulua.Code
---@field source string? CUDA C++
---@field file string? a .cu, .ptx, .cubin or .fatbin file
---@field defines table<string, number|boolean|string>?
---@field options string[]? NVRTC's
---@field include string[]? folders
---@field arch string?

---@class gpulua.KernelSpec: gpulua.Code
---@field name string? needed unless the source has one kernel, which is no template
---@field params gpulua.Type[]? the parameters of a precompiled kernel

---@class gpulua.ModuleSpec: gpulua.Code
---@field kernels string[]? by default, all that are not templates

---@class gpulua.Context: gpulua.Handle
---@field device gpulua.Device
---@field default_stream gpulua.Stream
---@field free_memory integer bytes
local Context = {}

---The contents are undefined.
---@param element gpulua.Type
---@param shape number|number[] a count, or extents with the last one fastest
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function Context:alloc(element, shape, options) end

---@param path string
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function Context:load_npy(path, options) end

---@param options { priority: integer? }? lower numbers run first
---@return gpulua.Stream
function Context:stream(options) end

---@param spec gpulua.KernelSpec
---@return gpulua.Kernel
function Context:kernel(spec) end

---@param spec gpulua.ModuleSpec
---@return gpulua.Module
function Context:module(spec) end

---@param events string[]
---@param options { optional: boolean? }? optional leaves out what this machine cannot count
---@return gpulua.Session
function Context:counters(events, options) end

---Waits for all of its streams.
function Context:sync() end

---@class gpulua.Stream: gpulua.Handle
---@field context gpulua.Context
---@field priority integer
local Stream = {}

---@return gpulua.Event
function Stream:record() end

---Makes the stream's later work wait for the event.
---@param event gpulua.Event
function Stream:wait(event) end

function Stream:sync() end

---@return boolean
function Stream:done() end

---@class gpulua.Event: gpulua.Handle
---@field context gpulua.Context
local Event = {}

function Event:sync() end

---@return boolean
function Event:done() end

---Waits for both events.
---@param later gpulua.Event
---@return number seconds
function Event:elapsed(later) end

---Calling it with a table of fields makes a value to pass to a kernel.
---@class gpulua.Struct: gpulua.Handle
---@field size integer
---@field alignment integer
---@field fields { name: string, type: gpulua.Type, offset: integer, length: integer? }[]
---@overload fun(fields: table): table

---@class gpulua.OnStream
---@field stream gpulua.Stream?

---@class gpulua.Tolerance: gpulua.OnStream
---@field rtol number?
---@field atol number?

---Offsets start at 0.
---@class gpulua.Buffer: gpulua.Handle
---@field shape integer[]
---@field bytes integer
---@field type gpulua.Type
---@field name string?
---@field memory "device"|"pinned"|"pageable"|"managed"
---@field numa integer?
---@field context gpulua.Context
---@operator len: integer
local Buffer = {}

---@param value any
---@param options gpulua.OnStream?
---@return self
function Buffer:fill(value, options) end

---Floats in [0, 1), integers over their whole range. A seed gives the same values on every device.
---@param seed integer?
---@param options gpulua.OnStream?
---@return self
function Buffer:random(seed, options) end

---@param values any[]
---@param offset integer?
---@param options gpulua.OnStream?
---@return self
function Buffer:set(values, offset, options) end

---@param offset integer?
---@param count integer?
---@param options gpulua.OnStream?
---@return any[]
function Buffer:get(offset, count, options) end

---@param ... integer one offset, or one per dimension
---@return any
function Buffer:at(...) end

---@param bytes string
---@param offset integer? in bytes
---@return self
function Buffer:set_bytes(bytes, offset) end

---@param offset integer? in bytes
---@param size integer?
---@return string
function Buffer:get_bytes(offset, size) end

---A view of the same memory.
---@param offset integer?
---@param count integer?
---@return gpulua.Buffer
function Buffer:slice(offset, count) end

---@param source gpulua.Buffer
---@param options gpulua.OnStream?
---@return self
function Buffer:copy_from(source, options) end

---@param reference gpulua.Buffer
---@param options gpulua.Tolerance?
---@return boolean same
---@return string? why
function Buffer:equals(reference, options) end

---Like equals, but raises the reason.
---@param reference gpulua.Buffer
---@param options gpulua.Tolerance?
---@return self
function Buffer:check(reference, options) end

---@param path string
---@return self
function Buffer:save_npy(path) end

---@class gpulua.Module: gpulua.Handle
---@field log string
---@field ptx string?
---@field context gpulua.Context
local Module = {}

---@param name string
---@param options { params: gpulua.Type[]? }?
---@return gpulua.Kernel
function Module:kernel(name, options) end

---@param name string
---@param element gpulua.Type? by default a scalar's or an array's own, else bytes
---@return gpulua.Buffer
function Module:global(name, element) end

---@class gpulua.Configuration: gpulua.OnStream
---@field grid gpulua.Dimensions?
---@field threads gpulua.Dimensions? in place of grid, which is then rounded up
---@field block gpulua.Dimensions?
---@field shared integer? bytes of dynamic shared memory

---@class gpulua.Kernel: gpulua.Handle
---@field name string
---@field signature string
---@field registers integer?
---@field shared_bytes integer?
---@field local_bytes integer?
---@field max_threads integer
---@field log string
---@field ptx string?
---@field context gpulua.Context
local Kernel = {}

---@param configuration gpulua.Configuration
---@param ... any
function Kernel:launch(configuration, ...) end

---Checks the launch once.
---@param configuration gpulua.Configuration
---@param ... any
---@return gpulua.BoundLaunch
function Kernel:bind(configuration, ...) end

---@param block gpulua.Dimensions
---@param shared integer?
---@return number? fraction of a multiprocessor's warps; nil on the host
---@return integer|string blocks per multiprocessor, or why there is no answer
function Kernel:occupancy(block, shared) end

---@class gpulua.BoundLaunch: gpulua.Handle
---@field context gpulua.Context
---@overload fun(stream: gpulua.Stream?)

---@class gpulua.Session: gpulua.Handle
---@field events string[]
---@field missing table<string, string> why an event of an optional session is not counted
---@field passes integer
---@field context gpulua.Context
local Session = {}

function Session:start() end

---Waits for the context.
---@return table<string, number>
function Session:stop() end

---Runs reset and body once per pass, and counts only the body.
---@param body gpulua.Body
---@param options { reset: gpulua.Body? }?
---@return table<string, number>
function Session:count(body, options) end

---@class gpulua.Option
---@field [1] string the name
---@field default any
---@field type "string"|"number"|"integer"|"bytes"|"boolean"|"list"|nil
---@field choices any[]?
---@field min number?
---@field max number?
---@field help string?

---@class gpulua.MeasureOptions
---@field bytes number? moved per call
---@field flops number? per call
---@field peak number|false|nil bytes per second; by default the device's
---@field cache "cold"|"clean"|"warm"|nil
---@field timer "events"|"kernel"|"wall"|nil
---@field replay "single"|"batch"|nil
---@field batch integer? calls per sample
---@field reset gpulua.Body? runs before each call, outside the interval
---@field counters string[]? read in separate runs
---@field precision number? how near the median its interval must end; 0.005 by default
---@field max_time number? seconds of sampling
---@field samples integer? a fixed number of them
---@field warmup integer? calls before the first sample
---@field context gpulua.Context?

---Times are seconds per call.
---@class gpulua.Measurement: gpulua.Readings
---@field median number
---@field ci_low number? the median's 95% interval, from 6 samples on
---@field ci_high number?
---@field min number
---@field max number
---@field mean number
---@field stddev number?
---@field noise number the range of the middle 80% of the samples, over the median
---@field samples number[] in the order taken
---@field stopped_by "precision"|"tick"|"max_time"|"samples"
---@field tick number the timer's step
---@field real number? means, with the wall timer
---@field user number?
---@field system number?
---@field bytes number?
---@field flops number?
---@field bandwidth number?
---@field flop_rate number?
---@field peak number?
---@field peak_fraction number?
---@field device string
---@field timer "events"|"kernel"|"wall"
---@field cache "cold"|"clean"|"warm"
---@field replay "single"|"batch"
---@field batch integer
---@field ungated integer? with the events timer, the samples whose gate opened early
---@field counters table<string, number>?
---@field warnings string[]

---@class gpulua.Candidate
---@field [1] string its name
---@field [2] gpulua.Body
---@field bytes number?
---@field flops number?
---@field reset gpulua.Body?

---@class gpulua.Comparison: gpulua.Measurement
---@field ratio number its time over the first candidate's
---@field ratio_low number?
---@field ratio_high number?
---@field different boolean? whether that interval leaves out 1

---@class gpulua.RowOptions
---@field metric string? the value that gpu.best, compare and plots go by; "median" by default
---@field better "lower"|"higher"|nil
---@field units table<string, string>?
---@field columns string[]? the values to print, in order
---@field device gpulua.Device|string|nil
---@field quiet boolean?

---@class gpulua.Row
---@field sweep string
---@field point table<string, any>
---@field device string
---@field status "ok"|"skipped"|"failed"
---@field values table<string, any> empty unless it is ok
---@field reason string? why it is not ok

---@class gpulua.Sweep: gpulua.RowOptions
---@field name string
---@field axes table<string, any[]>[]? they multiply, slowest first; the names in one entry move together
---@field where (fun(point: table<string, any>): boolean?)?
---@field prepare (fun(point: table<string, any>): any)? runs ahead, on workers
---@field run fun(point: table<string, any>, prepared: any): table

---@class gpulua.Compiled
---@field cubin string? nil for a compute_ architecture
---@field ptx string
---@field log string

---@class gpulua
---@field version string
---@field null lightuserdata the null pointer
---@field alloc fun(element: gpulua.Type, shape: number|number[], options: gpulua.AllocOptions?): gpulua.Buffer
---@field load_npy fun(path: string, options: gpulua.AllocOptions?): gpulua.Buffer
---@field stream fun(options: { priority: integer? }?): gpulua.Stream
---@field kernel fun(spec: gpulua.KernelSpec): gpulua.Kernel
---@field module fun(spec: gpulua.ModuleSpec): gpulua.Module
---@field counters fun(events: string[], options: { optional: boolean? }?): gpulua.Session
---@field sync fun()
gpu = {}

---@return number seconds on a monotonic clock
function gpu.now() end

---@param id string? by default the selected one
---@return gpulua.Device
function gpu.device(id) end

---@return gpulua.Device[]
function gpu.devices() end

---The selected device's primary context.
---@return gpulua.Context
function gpu.context() end

---@param fields table[] each { name, type } or { name, type, length }
---@return gpulua.Struct
function gpu.struct(fields) end

---@param declarations gpulua.Option[]
---@return table<string, any>
function gpu.options(declarations) end

---@param first integer
---@param last integer
---@param body fun(index: integer): any
---@param options { workers: integer? }?
---@return any[]
function gpu.parallel_for(first, last, body, options) end

---@param name string
---@param point table<string, any>
---@param values table<string, any>
---@param options gpulua.RowOptions?
---@return gpulua.Row
function gpu.emit(name, point, values, options) end

---@param sweep gpulua.Sweep
---@return gpulua.Row[]
function gpu.sweep(sweep) end

---Ends a point's run or prepare, and gives it a skipped row.
---@param reason string?
function gpu.skip(reason) end

---The ok row with the best figure, if there is one.
---@param rows gpulua.Row[]
---@param options { metric: string?, better: "lower"|"higher"|nil }? by default the sweep's
---@return gpulua.Row?
function gpu.best(rows, options) end

---Bounds are included.
---@param first number
---@param last number
---@param step number?
---@return number[]
function gpu.range(first, last, step) end

---Two to the power of each number in that range.
---@param first integer
---@param last integer
---@param step integer?
---@return number[]
function gpu.pow2(first, last, step) end

---@param body gpulua.Body
---@param options gpulua.MeasureOptions?
---@return gpulua.Measurement
function gpu.measure(body, options) end

---@param candidates gpulua.Candidate[]
---@param options gpulua.MeasureOptions?
---@return table<string, gpulua.Comparison> by name
function gpu.compare(candidates, options) end

---Compiles for a GPU without needing one.
---@param spec gpulua.ModuleSpec with arch
---@return gpulua.Compiled
function gpu.compile(spec) end

---@param chip string such as "GH100"
---@param pattern string?
---@return gpulua.Counter[]
function gpu.chip_counters(chip, pattern) end

---@param chip string
---@param events string[]
---@return integer
function gpu.chip_passes(chip, events) end

---Everything that still has a resource, primary contexts aside.
---@return { type: string, open: boolean }[]
function gpu.handles() end

return gpu
