---@meta gpulua
-- The public API, for editors, the type checker and the REPL's help. docs/api.md has the details.

---One of i8 to i64, u8 to u64, f8e4m3, f8e5m2, f16, bf16, f32 and f64, a pointer such as "f32*", a vector such as
---"float4", or a struct.
---@alias gpulua.Type string|gpulua.Struct

---Either x, or { x, y, z }.
---@alias gpulua.Dimensions integer|integer[]

---It only queues work, and inside it no stream means the body's.
---@alias gpulua.Body gpulua.BoundLaunch|gpulua.BoundCall|gpulua.Graph|gpulua.Flow|gpulua.Recording|gpulua.BodyFunction
---@alias gpulua.BodyFunction fun(stream: gpulua.Stream)

---What every object of gpulua's has. It works with <close>, and the collector releases one that is dropped.
---@class gpulua.Handle
local Handle = {}

---Lets go of the object, which lasts for as long as queued work needs it. Closing twice is harmless.
function Handle:close() end

---An event that a session can count.
---@class gpulua.Counter
---@field name string
---@field description string
---@field unit string

---A GPU, or the CPU as the host device. A figure that it does not have is nil.
---@class gpulua.Device: gpulua.Handle
---@field id string "cuda:N" or "host"
---@field kind "cuda"|"host"
---@field name string
---@field memory integer bytes
---@field sm_count integer multiprocessors, or CPUs
---@field l2_size integer? bytes
---@field peak_bandwidth integer? bytes per second, from the memory's clock and bus width
---@field uuid string?
---@field compute_capability string? such as "9.0"
---@field arch string? what kernels are compiled for, such as "sm_90a"
---@field driver string?
---@field clock integer? the nominal peak, in Hz
---@field memory_clock integer? Hz
---@field bus_width integer? bits
---@field ecc boolean?
---@field numa_node integer?
local Device = {}

---Gives its primary context.
---@return gpulua.Context
function Device:context() end

---Makes a context of its own.
---@param options { sm_count: integer? }? sm_count asks for a share of the multiprocessors, which is rounded up
---@return gpulua.Context
function Device:new_context(options) end

---Reads one of the driver's attributes.
---@param name string a CU_DEVICE_ATTRIBUTE_, with or without that prefix, in any case
---@return integer
function Device:attribute(name) end

---Lists the events that can be counted on it.
---@param pattern string? a part of a name, with * and ? as wildcards
---@return gpulua.Counter[]
function Device:counters(pattern) end

---What NVML reports.
---@class gpulua.Readings
---@field sm_clock integer? Hz
---@field memory_clock integer? Hz
---@field power number? watts; in a measurement, only if its body kept the GPU busy for over a second
---@field throttle string[]? what holds the clock down

---A GPU's present state. A sensor that cannot be read is nil.
---@class gpulua.Sensors: gpulua.Readings
---@field temperature integer? of the die, in degrees Celsius
---@field power_limit number? watts
---@field default_power_limit number? watts
---@field pcie_generation integer? which falls while the GPU is idle
---@field pcie_width integer? lanes
---@field max_pcie_generation integer? the most that both the card and its slot can do
---@field max_pcie_width integer? likewise

---Reads its present state from NVML; or gives nil and the reason.
---@return gpulua.Sensors?
---@return string?
function Device:sensors() end

---What a GPU has recorded of faults in its memory. What cannot be read is nil.
---@class gpulua.MemoryErrors
---@field ecc boolean? whether ECC is on
---@field default_ecc boolean? whether the card comes with it on
---@field corrected integer? ECC errors since the driver was loaded
---@field uncorrected integer? likewise
---@field lifetime_corrected integer?
---@field lifetime_uncorrected integer?
---@field remapped_rows integer? rows that spare ones have replaced, from Ampere on
---@field remapping_pending boolean? whether one waits for a reset
---@field remapping_failed boolean? whether one could not be replaced
---@field retired_pages integer? pages that are out of use, before Ampere
---@field retirement_pending boolean? whether one waits for a reset

---Reads its ECC mode, its error counts and its repairs from NVML; or gives nil and the reason.
---@return gpulua.MemoryErrors?
---@return string?
function Device:memory_errors() end

---Where a buffer lies.
---@class gpulua.AllocOptions
---@field name string? for messages
---@field memory "device"|"pinned"|"pageable"|"managed"|nil the device's by default
---@field numa integer|gpulua.Device|nil the node for host memory; or a device, for its node if that can be had

---The code of a kernel or a module: give source or file.
---@class gpulua.Code
---@field source string? CUDA C++
---@field file string? a .cu, .ptx, .cubin or .fatbin file
---@field defines table<string, number|boolean|string>? macros
---@field compiler "nvrtc"|"nvcc"|nil by default NVRTC, or nvcc if the source needs it
---@field options string[]? the compiler's
---@field include string[]? folders of headers
---@field arch string? such as "sm_90a"; by default the device's

---Which kernel to compile, and how.
---@class gpulua.KernelSpec: gpulua.Code
---@field name string? needed unless the source or the file has one kernel, which is no template
---@field params gpulua.Type[]? the parameters of a precompiled kernel

---Which kernels to compile together, and how.
---@class gpulua.ModuleSpec: gpulua.Code
---@field kernels string[]? by default, all that are not templates

---Which C++ function to build, and how.
---@class gpulua.HostFunctionSpec: gpulua.Code
---@field name string with template arguments, and for an overload its parameters
---@field libraries string[]? names such as "cublas", or paths

---Owns streams, buffers and kernels on one device. Closing it waits for its work, and closes them.
---@class gpulua.Context: gpulua.Handle
---@field device gpulua.Device
---@field default_stream gpulua.Stream
---@field free_memory integer bytes
---@field sm_count integer the multiprocessors that it was granted
---@field limits { heap: integer, stack: integer, persisting_l2: integer } bytes
local Context = {}

---Sets the size of kernels' malloc heap, of each thread's stack, and of the part of L2 that is set aside for persisting
---lines. It first waits for the context's work.
---@param limits { heap: integer?, stack: integer?, persisting_l2: integer? } bytes
function Context:set_limits(limits) end

---Makes a buffer. It holds NaN, or arbitrary integers.
---@param element gpulua.Type
---@param shape number|number[] a count, or extents with the last one fastest
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function Context:alloc(element, shape, options) end

---Gives a buffer over memory that a library owns, or over another buffer's. It frees nothing.
---@param address integer|lightuserdata|gpulua.Buffer
---@param element gpulua.Type
---@param shape number|number[]
---@param options { name: string?, memory: string? }? memory is "pageable" for host memory that CUDA does not know
---@return gpulua.Buffer
function Context:wrap(address, element, shape, options) end

---Tells whether its kernels can use a buffer. For one on another GPU, this enables peer access if the cards allow it.
---@param buffer gpulua.Buffer
---@return boolean
---@return string? reason why not
function Context:can_access(buffer) end

---Calls a function with the context current, and gives its results. What it queues through a CUDA library is measured,
---counted, captured and profiled like a launch.
---@param action function
---@param ... any its arguments
---@return any ...
function Context:call(action, ...) end

---Makes a buffer from a NumPy file.
---@param path string
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function Context:load_npy(path, options) end

---Makes a stream.
---@param options { priority: integer? }? lower numbers run first
---@return gpulua.Stream
function Context:stream(options) end

---Compiles or loads one kernel. Compiled code is cached on disk.
---@param spec gpulua.KernelSpec
---@return gpulua.Kernel
function Context:kernel(spec) end

---Compiles or loads kernels that share their globals.
---@param spec gpulua.ModuleSpec
---@return gpulua.Module
function Context:module(spec) end

---Builds and loads a C++ function, such as one that launches kernels. The build is cached on disk.
---@param spec gpulua.HostFunctionSpec
---@return gpulua.HostFunction
function Context:host_function(spec) end

---Makes a counter session.
---@param events string[]
---@param options { optional: boolean? }? optional leaves out what this machine cannot count
---@return gpulua.Session
function Context:counters(events, options) end

---Calls a body once and records its work, without running it.
---@param body gpulua.Body
---@return gpulua.Graph
function Context:capture(body) end

---Makes an empty flow of tasks.
---@param options gpulua.FlowOptions?
---@return gpulua.Flow
function Context:tasks(options) end

---Waits for all of the context's streams.
function Context:sync() end

---A queue of work that runs in order. Streams do not wait for one another.
---@class gpulua.Stream: gpulua.Handle
---@field context gpulua.Context
---@field priority integer
---@field handle integer its CUstream, for a library; an error on the host device
local Stream = {}

---Gives an event at the end of the queued work.
---@return gpulua.Event
function Stream:record() end

---Makes the stream's later work wait for the event.
---@param event gpulua.Event
function Stream:wait(event) end

---Waits for the queued work.
function Stream:sync() end

---Tells whether the queued work has finished.
---@return boolean
function Stream:done() end

---A place in a stream.
---@class gpulua.Event: gpulua.Handle
---@field context gpulua.Context
local Event = {}

---Waits until the stream has reached it.
function Event:sync() end

---Tells whether the stream has reached it.
---@return boolean
function Event:done() end

---Waits for both events, and gives the time between them.
---@param later gpulua.Event
---@return number seconds
function Event:elapsed(later) end

---A type with C's layout. Calling it with a table of fields makes a value to pass to a kernel.
---@class gpulua.Struct: gpulua.Handle
---@field size integer
---@field alignment integer
---@field fields { name: string, type: gpulua.Type, offset: integer, length: integer? }[]
---@overload fun(fields: table): table

---With a stream, an operation is queued there. Without, one on a buffer has finished when it returns.
---@class gpulua.OnStream
---@field stream gpulua.Stream?

---Two elements agree within atol + rtol * |reference|.
---@class gpulua.Tolerance: gpulua.OnStream
---@field rtol number?
---@field atol number?

---An array of one type. #buffer counts its elements, and offsets start at 0.
---@class gpulua.Buffer: gpulua.Handle
---@field shape integer[]
---@field bytes integer
---@field type gpulua.Type
---@field name string?
---@field memory "device"|"pinned"|"pageable"|"managed"
---@field numa integer?
---@field address integer of its first element, for a library
---@field context gpulua.Context
---@operator len: integer
local Buffer = {}

---Sets every element to one value.
---@param value any
---@param options gpulua.OnStream?
---@return self
function Buffer:fill(value, options) end

---Fills it at random, by default with floats in [0, 1) or any integers. A seed gives the same values on every device.
---@param seed integer? without one, each call gives other values, and every run the same
---@param options gpulua.RandomOptions?
---@return self
function Buffer:random(seed, options) end

---Sets each element from a C++ expression such as "a * x[i]", in which `i` is the element's offset.
---@param expression string
---@param variables table<string, gpulua.Buffer|number|boolean>?
---@param options gpulua.OnStream?
---@return self
function Buffer:assign(expression, variables, options) end

---Gives a copy whose elements are converted to another type of number.
---@param type string
---@param options gpulua.ConvertOptions?
---@return gpulua.Buffer
function Buffer:to(type, options) end

---Adds up the elements on the device, in double or in 64 bits.
---@param options gpulua.OnStream?
---@return number
function Buffer:sum(options) end

---Finds the lowest element on the device, or NaN if any is NaN.
---@param options gpulua.OnStream?
---@return number
function Buffer:min(options) end

---Finds the highest element on the device, or NaN if any is NaN.
---@param options gpulua.OnStream?
---@return number
function Buffer:max(options) end

---Writes a flat list of elements.
---@param values any[]
---@param offset integer?
---@param options gpulua.OnStream?
---@return self
function Buffer:set(values, offset, options) end

---Reads a flat list, by default of all elements.
---@param offset integer?
---@param count integer?
---@param options gpulua.OnStream?
---@return any[]
function Buffer:get(offset, count, options) end

---Reads one element.
---@param ... integer one offset, or one per dimension
---@return any
function Buffer:at(...) end

---Writes raw bytes.
---@param bytes string
---@param offset integer? in bytes
---@return self
function Buffer:set_bytes(bytes, offset) end

---Reads raw bytes.
---@param offset integer? in bytes
---@param size integer?
---@return string
function Buffer:get_bytes(offset, size) end

---Gives a view of a part of the same memory.
---@param offset integer?
---@param count integer?
---@return gpulua.Buffer
function Buffer:slice(offset, count) end

---Copies a buffer of the same type and length, from any memory, context or device.
---@param source gpulua.Buffer
---@param options gpulua.OnStream?
---@return self
function Buffer:copy_from(source, options) end

---Compares on the device, exactly by default. NaN equals nothing.
---@param reference gpulua.Buffer|table|number a buffer, a list or one value
---@param options gpulua.Tolerance?
---@return boolean same
---@return string? why
function Buffer:equals(reference, options) end

---Compares as equals does, and raises the reason for a difference, or for a write past either buffer's end.
---@param reference gpulua.Buffer|table|number a buffer, a list or one value
---@param options gpulua.Tolerance?
---@return self
function Buffer:check(reference, options) end

---Moves managed memory to a device ahead of its use.
---@param device gpulua.Device|string|nil by default its own
---@param options gpulua.OnStream?
---@return self
function Buffer:prefetch(device, options) end

---A buffer as the tensor memory accelerator sees it. A kernel takes it by value, as a CUtensorMap.
---@class gpulua.TensorMap: gpulua.Handle
---@field context gpulua.Context

---How a tensor map moves a buffer's parts.
---@class gpulua.TensorMapOptions
---@field box integer|integer[] the extents of one copy, outermost first as in a shape
---@field swizzle 0|32|64|128|string|nil bytes
---@field l2_promotion 0|64|128|256|string|nil bytes
---@field fill "zero"|"nan"|nil what a load gives past an edge

---Describes it for the tensor memory accelerator.
---@param options gpulua.TensorMapOptions
---@return gpulua.TensorMap
function Buffer:tensor_map(options) end

---What a kernel takes as a cudaTextureObject_t. It always shows what its buffer holds.
---@class gpulua.Texture: gpulua.Handle
---@field array boolean whether it reads a CUDA array, and not the buffer's own memory
---@field context gpulua.Context

---What a kernel takes as a cudaSurfaceObject_t. What the kernel writes is then in its buffer.
---@class gpulua.Surface: gpulua.Handle
---@field context gpulua.Context

---How a buffer's dimensions become texels.
---@class gpulua.SurfaceOptions
---@field channels 1|2|4|nil above 1, the buffer's last dimension; a vector type has its own
---@field layered boolean? whether the first dimension counts layers

---How a texture is read.
---@class gpulua.TextureOptions: gpulua.SurfaceOptions
---@field filter "point"|"linear"|nil
---@field address "clamp"|"border"|"wrap"|"mirror"|nil what lies past an edge
---@field normalized boolean? whether coordinates run from 0 to 1; by default only with wrap and mirror
---@field as_float boolean? whether integers are read as fractions; by default only with the linear filter
---@field array boolean? whether to read a CUDA array; by default only where that is needed

---Makes a texture over a buffer of 1 to 3 dimensions.
---@param buffer gpulua.Buffer
---@param options gpulua.TextureOptions?
---@return gpulua.Texture
function Context:texture(buffer, options) end

---Makes a surface over a buffer of 1 to 3 dimensions.
---@param buffer gpulua.Buffer
---@param options gpulua.SurfaceOptions?
---@return gpulua.Surface
function Context:surface(buffer, options) end

---Writes a NumPy file.
---@param path string
---@return self
function Buffer:save_npy(path) end

---Kernels that were compiled together, and share their globals.
---@class gpulua.Module: gpulua.Handle
---@field compiler string? "nvrtc", "nvcc" or the host's, such as "g++"; nil if precompiled
---@field log string
---@field ptx string?
---@field cubin string?
---@field context gpulua.Context
local Module = {}

---Gives one of its kernels.
---@param name string
---@param options { params: gpulua.Type[]? }?
---@return gpulua.Kernel
function Module:kernel(name, options) end

---Gives a buffer over a __device__, __constant__ or __managed__ variable.
---@param name string
---@param element gpulua.Type? by default a scalar's or an array's own, else bytes
---@return gpulua.Buffer
function Module:global(name, element) end

---The shape of a launch.
---@class gpulua.Configuration: gpulua.OnStream
---@field grid gpulua.Dimensions?
---@field threads gpulua.Dimensions? in place of grid, which is then rounded up
---@field block gpulua.Dimensions?
---@field shared integer? bytes of dynamic shared memory
---@field cluster gpulua.Dimensions? blocks in a cluster
---@field cooperative boolean? whether all blocks run at once, so that the grid can synchronise
---@field programmatic boolean? whether it may start before the kernel ahead of it has ended
---@field carveout number? the share of the largest shared memory to prefer over L1, from 0 to 1

---A compiled __global__ function. Arguments are checked and converted by its C++ signature.
---@class gpulua.Kernel: gpulua.Handle
---@field name string
---@field signature string
---@field registers integer?
---@field shared_bytes integer?
---@field local_bytes integer?
---@field max_threads integer
---@field compiler string? "nvrtc", "nvcc" or the host's, such as "g++"; nil if precompiled
---@field log string
---@field ptx string?
---@field cubin string? its module's machine code
---@field context gpulua.Context
local Kernel = {}

---Gives its machine code as text, from the toolkit's nvdisasm.
---@return string
function Kernel:sass() end

---Checks a launch, and queues it.
---@param configuration gpulua.Configuration
---@param ... any the kernel's arguments
function Kernel:launch(configuration, ...) end

---Checks a launch once, and gives it as a body to call or to measure.
---@param configuration gpulua.Configuration
---@param ... any the kernel's arguments
---@return gpulua.BoundLaunch
function Kernel:bind(configuration, ...) end

---Tells how much of a multiprocessor blocks of that size can fill.
---@param block gpulua.Dimensions
---@param shared integer?
---@return number? fraction of a multiprocessor's warps; nil on the host
---@return integer|string blocks per multiprocessor, or why there is no answer
function Kernel:occupancy(block, shared) end

---A launch whose arguments have been checked. Calling it, as run() or run(stream), queues it.
---@class gpulua.BoundLaunch: gpulua.Handle
---@field context gpulua.Context
---@overload fun(stream: gpulua.Stream?)

---A C++ function. Call it with all its arguments but a cudaStream_t, and it gives its scalar result.
---@class gpulua.HostFunction: gpulua.Handle
---@field name string
---@field signature string the parameters that a script passes
---@field log string
---@field context gpulua.Context
---@overload fun(...: any): any
local HostFunction = {}

---Checks a call once, and gives it as a body to call or to measure.
---@param ... any the function's arguments
---@return gpulua.BoundCall
function HostFunction:bind(...) end

---A call of a host function whose arguments have been checked. run() or run(stream) makes it, and gives its result.
---@class gpulua.BoundCall: gpulua.Handle
---@field context gpulua.Context
---@overload fun(stream: gpulua.Stream?): any

---Recorded work, which keeps its buffers and kernels. Calling it, as graph() or graph(stream), queues it.
---@class gpulua.Graph: gpulua.Handle
---@field operations integer launches, copies and fills
---@field context gpulua.Context
---@overload fun(stream: gpulua.Stream?)
local Graph = {}

---Gives its operations and their order, in Graphviz's language.
---@param path string? a file to write that to as well
---@return string
function Graph:dot(path) end

---How a flow runs.
---@class gpulua.FlowOptions
---@field backend "graph"|"streams"|nil one CUDA graph (the default), or a pool of streams and events

---Orders the tasks of one flow as a buffer would, and holds no data.
---@class gpulua.Token: gpulua.Handle
---@field name string?
---@field context gpulua.Context

---Buffers and tokens, or one of them.
---@alias gpulua.Data (gpulua.Buffer|gpulua.Token)[]|gpulua.Buffer|gpulua.Token

---Work, and the data that orders it.
---@class gpulua.Task
---@field name string? for the drawing
---@field read gpulua.Data? it waits for the last writer of these
---@field write gpulua.Data? it waits for the last writer of these, and for every reader since
---@field rw gpulua.Data? ordered as write is
---@field run gpulua.Body? called at once, to record its work

---Tasks ordered by the data that they touch; #flow counts them. Calling it, as flow() or flow(stream), queues them all.
---@class gpulua.Flow: gpulua.Handle
---@field backend "graph"|"streams"
---@field operations integer launches, copies and fills
---@field context gpulua.Context
---@operator len: integer
---@overload fun(stream: gpulua.Stream?)
local Flow = {}

---Adds a task after those whose data it touches.
---@param task gpulua.Task
---@return gpulua.Flow
function Flow:task(task) end

---Makes a token.
---@param name string?
---@return gpulua.Token
function Flow:token(name) end

---Makes its graph or its streams now. Otherwise the next run does.
---@return gpulua.Flow
function Flow:build() end

---Gives its tasks and their order, with no redundant edge, in Graphviz's language.
---@param path string? a file to write that to as well
---@return string
function Flow:dot(path) end

---Counts GPU and host events together, and can be reused. Values are keyed by the names as given.
---@class gpulua.Session: gpulua.Handle
---@field events string[]
---@field missing table<string, string> why an event of an optional session is not counted
---@field formulas table<string, string> for each quantity, such as "dram_read_bytes", this chip's metrics for it
---@field passes integer
---@field context gpulua.Context
local Session = {}

---Waits for the context, and begins to count. Metrics of several passes need count instead.
function Session:start() end

---Waits for the context, and gives the counts since start.
---@return table<string, number>
function Session:stop() end

---Runs reset and body once per pass, and counts only the body. Times and rates are those of its work.
---@param body gpulua.Body
---@param options { reset: gpulua.Body|false|nil, shared: boolean? }? as for gpu.measure
---@return table<string, number>
function Session:count(body, options) end

---One of a script's flags.
---@class gpulua.Option
---@field [1] string the name
---@field default any
---@field type "string"|"file"|"number"|"integer"|"bytes"|"seconds"|"boolean"|"list"|nil
---@field choices any[]?
---@field min number?
---@field max number?
---@field help string?

---What buffer:random draws from.
---@class gpulua.RandomOptions: gpulua.OnStream
---@field distribution "uniform"|"normal"|"zipf"|"permutation"|nil uniform by default
---@field min number? for uniform and zipf
---@field max number? likewise; included, except among uniform floats
---@field mean number? for normal; 0 by default
---@field stddev number? for normal; 1 by default
---@field exponent number? for zipf; 1 by default

---Where buffer:to puts its copy.
---@class gpulua.ConvertOptions: gpulua.OnStream
---@field name string?
---@field memory "device"|"pinned"|"pageable"|"managed"|nil by default the source's

---How to measure.
---@class gpulua.MeasureOptions
---@field bytes number? moved per call
---@field flops number? per call
---@field items number? per call
---@field peak number|false|nil bytes per second; by default the device's
---@field cache "cold"|"clean"|"warm"|nil L2 is flushed by writing (the default), by reading, or not at all
---@field timer "events"|"kernel"|"wall"|nil CUDA events (the default), CUPTI's kernel times, or the host's clock
---@field replay "single"|"batch"|"graph"|nil the last two time warm calls back to back, on a stream or in a graph
---@field batch integer? calls per sample
---@field reset gpulua.Body|false|nil runs before each call; without one, changed inputs are restored unless it is false
---@field shared boolean? whether to accept a GPU that another process is using
---@field energy boolean|number|nil measures it too, with the calls back to back; a number is the seconds to do so for
---@field counters string[]? read in separate runs
---@field precision number? how near the median its interval must end; 0.005 by default
---@field max_time number? seconds of sampling
---@field samples integer? a fixed number of them
---@field warmup integer? calls before the first sample
---@field duty number? the share of the time that samples may keep the device busy; 1 by default
---@field context gpulua.Context?

---What gpu.measure found. Times are seconds per call.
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
---@field stopped_by "precision"|"tick"|"max_time"|"samples"|"hopeless"
---@field tick number the timer's step
---@field real number? means, with the wall timer
---@field user number?
---@field system number?
---@field bytes number?
---@field flops number?
---@field items number?
---@field bandwidth number? bytes per second
---@field flop_rate number? per second
---@field item_rate number? per second
---@field peak number?
---@field peak_fraction number?
---@field energy number? joules per call, of the whole device
---@field energy_low number? its 95% interval
---@field energy_high number?
---@field idle_power number? watts, just after the energy was measured
---@field flops_per_joule number?
---@field bytes_per_joule number?
---@field items_per_joule number?
---@field device string
---@field timer "events"|"kernel"|"wall" events also where the kernel timer would have slowed the body
---@field cache "cold"|"clean"|"warm"
---@field replay "single"|"batch"|"graph"
---@field duty number? if below 1
---@field sm_count integer? the multiprocessors that the work ran on, if that was only a share of the GPU
---@field batch integer
---@field restored boolean? true if the body's buffers were put back before each call
---@field shared boolean? true if another process was using the GPU
---@field ungated integer? with the events timer, the samples whose gate opened early
---@field counters table<string, number>?
---@field warnings string[]

---One side of a comparison.
---@class gpulua.Candidate
---@field [1] string its name
---@field [2] gpulua.Body
---@field bytes number?
---@field flops number?
---@field items number?
---@field reset gpulua.Body|false|nil

---A measurement, with its ratio to the first candidate's.
---@class gpulua.Comparison: gpulua.Measurement
---@field ratio number its time over the first candidate's
---@field ratio_low number?
---@field ratio_high number?
---@field different boolean? whether that interval leaves out 1
---@field energy_ratio number? its energy over the first candidate's
---@field energy_ratio_low number?
---@field energy_ratio_high number?

---How to explain.
---@class gpulua.ExplainOptions
---@field bytes number? the useful ones, per call, to show against those that DRAM moved
---@field flops number? per call, in place of the counted ones
---@field items number? per call
---@field reset gpulua.Body|false|nil as for gpu.measure
---@field shared boolean? likewise
---@field cache "cold"|"clean"|"warm"|nil clean by default
---@field timer "events"|"kernel"|"wall"|nil the kernel timer by default, which alone gives the kernel's attributes
---@field context gpulua.Context?
---@field name string? by default the kernel's
---@field quiet boolean? whether to print nothing; by default only in a sweep or a worker

---A body's longest kernel, as it was launched.
---@class gpulua.ExplainedKernel
---@field name string
---@field blocks integer
---@field threads integer per block
---@field registers integer per thread
---@field shared_bytes integer per block, static and dynamic

---Shares of a multiprocessor's warps.
---@class gpulua.Occupancy
---@field theoretical number
---@field achieved number?
---@field limit string what keeps it lower
---@field waves number how many times the grid fills the GPU
---@field room integer the threads that the GPU can hold

---Loads or stores of global memory. A request is one warp's, and a sector has 32 bytes.
---@class gpulua.Accesses
---@field requests number
---@field sectors_per_request number
---@field ideal number? the same if the bytes were adjacent

---A reason for which warps wait.
---@class gpulua.Stall
---@field reason string in Nsight Compute's spelling
---@field share number of all waiting

---The share of the time in which slices of L2 carried out atomics.
---@class gpulua.Atomics
---@field busiest number
---@field mean number

---A source line of the longest kernel, or an instruction that has no source.
---@class gpulua.ExplainedLine
---@field file string?
---@field line integer?
---@field offset integer? of an instruction, in place of those two
---@field text string? nil if the file is gone or has changed
---@field share number of the kernel's time, of which it is the cause
---@field stall string the reason for most of that
---@field callee string? the function in which most of that is spent, where that is not the user's
---@field within string? the inlined function that the line is in
---@field sectors number? of global memory
---@field excess_sectors number? those that adjacent addresses would not need
---@field bank_conflicts number?

---An instruction of the longest kernel.
---@class gpulua.ExplainedInstruction
---@field offset integer
---@field text string
---@field file string?
---@field line integer?
---@field share number of the kernel's time, of which it is the cause
---@field sampled number the share of the samples that landed on it, as Nsight Compute shows them
---@field stall string?

---Some lines of a source file, in a row.
---@class gpulua.Excerpt
---@field file string
---@field first integer
---@field texts string[]

---One of a body's kernels. Where there are several, it also has an explanation's figures, of its longest launch.
---@class gpulua.KernelRow: gpulua.Explanation
---@field time number of all its launches in a call
---@field share number of the time of all kernels
---@field launches integer

---What gpu.explain found. Its bytes are DRAM's and its flops are counted. It prints as text.
---@class gpulua.Explanation: gpulua.Measurement
---@field name string
---@field bottleneck string? such as "bandwidth" or "bank conflicts"; nil without counters
---@field verdict string that in words, with its line and the most that a fix could gain
---@field max_speedup number? that gain, as a factor
---@field lines gpulua.ExplainedLine[]? the largest share first
---@field instructions gpulua.ExplainedInstruction[]? in the order of the code
---@field excerpts gpulua.Excerpt[]? the source around them
---@field source fun(self: gpulua.Explanation, options: { sass: boolean? }?): string gives the annotated source
---@field kernels gpulua.KernelRow[]? the longest first
---@field useful_bytes number? those that the script gave
---@field useful_bandwidth number?
---@field useful_fraction number? of the bytes that DRAM moved
---@field atomics gpulua.Atomics?
---@field place integer? among several bodies, from 1
---@field ratio number? among several bodies, its time over the first one's
---@field different boolean? whether that ratio's interval leaves out 1
---@field kernel gpulua.ExplainedKernel?
---@field occupancy gpulua.Occupancy?
---@field precision string? the kind of arithmetic that it does most, such as "fp32" or "tensor bf16"
---@field peak_flop_rate number? for that kind, at the nominal clock
---@field flop_fraction number?
---@field intensity number? flops per byte
---@field roof number? the flop rate that the roofline allows at that intensity
---@field utilization table<string, number?>? the share of its peak, by unit
---@field cycles number? in which multiprocessors had work, added up
---@field busy number? the share of the time in which a multiprocessor had work
---@field active_lanes number? threads per warp instruction
---@field l1_hit_rate number?
---@field l2_hit_rate number?
---@field loads gpulua.Accesses?
---@field stores gpulua.Accesses?
---@field bank_conflicts number?
---@field conflict_fraction number? their share of the cycles
---@field spill_bytes number? moved to and from local memory
---@field stalls gpulua.Stall[]? the largest three

---How rows are judged and shown.
---@class gpulua.RowOptions
---@field metric string? the value that gpu.best, compare and plots go by; "median" by default
---@field better "lower"|"higher"|nil by default what the metric's unit implies, if anything
---@field units table<string, string>? by key, such as "s", "B", "B/s" or "%"
---@field columns string[]? the values to print, in order
---@field over string[]? the axes that are problems, and not choices: each of their values has its own best row
---@field device gpulua.Device|string|nil
---@field quiet boolean? prints no row

---One result: what was varied, and what was found.
---@class gpulua.Row
---@field sweep string
---@field point table<string, any>
---@field device string
---@field status "ok"|"skipped"|"failed"
---@field values table<string, any> empty unless it is ok
---@field reason string? why it is not ok
---@field host string? in a merged file
---@field search integer? the number of its search, among those of its name; each problem has one
---@field elapsed number? the seconds from the start of that to this row
---@field repeats integer? for a leader of a search: its values are the median of this many further runs
---@field repeated_at number? the `elapsed` of the search's last row before those

---What to run, and over which points.
---@class gpulua.Sweep: gpulua.RowOptions
---@field name string
---@field axes table<string, any[]>[]? they multiply, slowest first; the names in one entry move together
---@field where (fun(point: table<string, any>): boolean?)? chooses the points
---@field prepare (fun(point: table<string, any>): any)? runs ahead, on workers
---@field run fun(point: table<string, any>, prepared: any): table gives a measurement, or any values
---@field budget integer|string|nil searches with that many points, or for a time such as "5m"
---@field strategy "model"|"random"|nil of a search; "model" by default
---@field seed integer? of a search; 1 by default
---@field batch integer? how many points a search proposes at once
---@field finalists integer? how many of a search's leaders run again; 5 by default

---What makes a row the best.
---@class gpulua.BestOptions
---@field metric string? by default the sweep's
---@field better "lower"|"higher"|nil
---@field by string|string[]|nil axes: the result is then a list, with the best row for each of their values

---@alias gpulua.Plottable gpulua.Row[]|gpulua.Measurement|table<any, gpulua.Measurement>

---What to draw, and where.
---@class gpulua.PlotOptions
---@field kind "lines"|"heatmap"|"histogram"|nil by default lines for rows, and a histogram for a measurement
---@field x string? an axis, a value or "device"; by default the numeric axis with the most values
---@field y string? a value, by default the sweep's metric; or a heat map's second axis
---@field value string? what a heat map or a histogram shows; by default the sweep's metric
---@field series string|string[]|nil what gets a line or a heat map each; for lines, by default the other axes
---@field out string? a .svg or .png file, which needs gnuplot
---@field width integer? columns of the terminal; by default all
---@field height integer? lines inside the axes; 18 by default, and 8 for a histogram

---What tells the entries of a profile apart.
---@class gpulua.Call
---@field operation string such as "launch", "upload" or "region"
---@field name string? of the kernel, buffers, file or region
---@field title string all of that as the table shows it
---@field dimensions integer? of a copy
---@field grid integer[]?
---@field block integer[]?
---@field func string? the Lua function that made the call
---@field file string?
---@field line integer?
---@field own boolean whether it is gpulua's doing

---A row of a profile.
---@class gpulua.ProfileEntry: gpulua.Call
---@field depth integer 0 for a root; it is under the last entry before it with a smaller one
---@field calls integer
---@field inclusive number? host time; nil for the work inside a graph
---@field exclusive number? without the entries under it on the same thread
---@field gpu number? time on GPUs, with that of the script's entries under it
---@field host_device number? the same on the host device
---@field records integer how many operations those two times are of
---@field missing integer how many were queued and left no record
---@field inflated integer how many ran during a count
---@field bytes integer?
---@field bandwidth number?

---What gpu.profile gives. It prints as a table.
---@class gpulua.Profile
---@field entries gpulua.ProfileEntry[] the script's, with the workers of a loop added together
---@field own gpulua.ProfileEntry[] gpulua's own work
---@field threads gpulua.ProfileEntry[][] each thread's by themselves, the caller's first
---@field warnings string[]

---A program and its arguments, as a list, and how to run it.
---@class gpulua.ProgramOptions
---@field [integer] string|number
---@field env table<string, string|number|false>? variables to set, or with false to remove
---@field lines boolean? false saves the cost of finding source lines
---@field check boolean? false gives what there is of a program that has failed, or whose profile is incomplete

---Where some calls came from. Without debug information there is only `func`.
---@class gpulua.ProgramLine
---@field file string?
---@field line integer?
---@field func string?
---@field calls integer
---@field total number seconds on the GPU
---@field bytes integer?

---All runs of one kernel, or all copies of one kind, on one GPU. `file`, `line` and `func` are those of `lines[1]`.
---@class gpulua.ProgramWork: gpulua.ProgramLine
---@field name string the kernel's, or "upload", "download", "device copy", "peer copy", "host copy" or "fill"
---@field device string
---@field rank integer?
---@field missing integer? how many of the calls left no record, and so are in no time
---@field share number? of the program's GPU time
---@field mean number?
---@field ci_low number? of the mean
---@field ci_high number?
---@field min number?
---@field max number?
---@field bandwidth number?
---@field lines gpulua.ProgramLine[] the longest first

---What gpu.profile_program gives. It prints as a table.
---@class gpulua.ProgramProfile
---@field status integer the program's exit status
---@field wall_time number seconds from its start to its end
---@field gpu_time number? the sum of its operations' times
---@field idle_time number? for how long its GPUs stood idle between operations
---@field launches integer how many kernels ran
---@field kernels table<integer|string, gpulua.ProgramWork> the longest first, and by name
---@field copies table<integer|string, gpulua.ProgramWork> likewise
---@field warnings string[]
---@field entries gpulua.ProfileEntry[] every call, with all threads and processes added together

---A launch of another program, with its data. It is a body, and every call starts from the recorded state.
---@class gpulua.Recording
---@field name string the kernel's
---@field kernel gpulua.Kernel
---@field grid integer[]
---@field block integer[]
---@field cluster integer[]?
---@field shared integer bytes of dynamic shared memory
---@field args any[] buffers, textures, numbers, gpu.null, and strings of bytes for structs
---@field buffers gpulua.Buffer[] its memory: first from each pointer in the arguments up to the next, then the rest
---@field outputs gpulua.Buffer[] those that the program's launch changed
---@field globals table<string, gpulua.Buffer> the bytes of its module's variables and constants
---@field varies boolean? after a check: whether the recorded kernel's output varies from run to run
---@field context gpulua.Context
---@overload fun(stream: gpulua.Stream?)
local Recording = {}

---What a variant replaces. A launch key that is false is left out.
---@class gpulua.RecordingChanges
---@field kernel gpulua.Kernel?
---@field args table<integer, any>? by position; the others stay as they are
---@field grid integer|integer[]|nil
---@field threads integer|integer[]|nil
---@field block integer|integer[]|false|nil
---@field shared integer|false|nil
---@field cluster integer|integer[]|false|nil
---@field cooperative boolean?
---@field programmatic boolean?
---@field carveout number|false|nil

---@class gpulua.RecordingCheck
---@field rtol number?
---@field atol number?
---@field type string? of the buffers whose own is not known
---@field buffers gpulua.Buffer[]? the ones to compare; by default all

---Gives a variant, which runs on the same memory with another kernel, other launch keys or other arguments.
---@param changes gpulua.RecordingChanges
---@return gpulua.Recording
function Recording:with(changes) end

---Fails unless a replay gives what the program got, or a variant gives what the recorded kernel does.
---@param options gpulua.RecordingCheck?
---@return gpulua.Recording
function Recording:check(options) end

---Frees the recording's memory and addresses. A variant closes only itself.
function Recording:close() end

---A block of one array and its place in another. Lists have a number per dimension, outermost first.
---@class gpulua.Copy: gpulua.OnStream
---@field dst gpulua.Buffer
---@field src gpulua.Buffer
---@field dst_origin integer|integer[]|nil zeros by default
---@field src_origin integer|integer[]|nil
---@field dst_step integer|integer[]|nil ones by default
---@field src_step integer|integer[]|nil
---@field extent integer|integer[]|nil elements to copy; by default all that src has from its origin on

---What the compiler made.
---@class gpulua.Compiled
---@field compiler "nvrtc"|"nvcc"
---@field cubin string? nil for a compute_ architecture
---@field ptx string
---@field log string
---@field sass fun(self: gpulua.Compiled, kernel: string?): string the machine code of one kernel, or of all

---The module, which is also require "gpulua". Times are seconds, and sizes are bytes.
---@class gpulua
---@field version string
---@field null lightuserdata the null pointer
gpu = {}

---Reads a monotonic clock.
---@return number seconds
function gpu.now() end

---Gives a device.
---@param id string? "cuda:N", "host", or "cuda" for this task's GPU; by default the selected one
---@return gpulua.Device
function gpu.device(id) end

---Lists the GPUs, then the host.
---@return gpulua.Device[]
function gpu.devices() end

---Tells whether the script runs by itself: not as a shard, under --device all, or as one of a launcher's several tasks.
---@return boolean
function gpu.alone() end

---Gives the selected device's primary context.
---@return gpulua.Context
function gpu.context() end

---Makes a buffer. It holds NaN, or arbitrary integers. It is a method of gpu.context().
---@param element gpulua.Type
---@param shape number|number[] a count, or extents with the last one fastest
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function gpu.alloc(element, shape, options) end

---Gives a buffer over memory that a library owns, or over another buffer's. It is a method of gpu.context().
---@param address integer|lightuserdata|gpulua.Buffer
---@param element gpulua.Type
---@param shape number|number[]
---@param options { name: string?, memory: string? }? memory is "pageable" for host memory that CUDA does not know
---@return gpulua.Buffer
function gpu.wrap(address, element, shape, options) end

---Calls a function, such as a CUDA library's, with the context current. It is a method of gpu.context().
---@param action function
---@param ... any its arguments
---@return any ...
function gpu.call(action, ...) end

---Makes a buffer from a NumPy file. It is a method of gpu.context().
---@param path string
---@param options gpulua.AllocOptions?
---@return gpulua.Buffer
function gpu.load_npy(path, options) end

---Makes a stream. It is a method of gpu.context().
---@param options { priority: integer? }? lower numbers run first
---@return gpulua.Stream
function gpu.stream(options) end

---Compiles or loads one kernel. Compiled code is cached on disk. It is a method of gpu.context().
---@param spec gpulua.KernelSpec
---@return gpulua.Kernel
function gpu.kernel(spec) end

---Compiles or loads kernels that share their globals. It is a method of gpu.context().
---@param spec gpulua.ModuleSpec
---@return gpulua.Module
function gpu.module(spec) end

---Builds and loads a C++ function, such as one that launches kernels. It is a method of gpu.context().
---@param spec gpulua.HostFunctionSpec
---@return gpulua.HostFunction
function gpu.host_function(spec) end

---Makes a counter session. It is a method of gpu.context().
---@param events string[]
---@param options { optional: boolean? }? optional leaves out what this machine cannot count
---@return gpulua.Session
function gpu.counters(events, options) end

---Calls a body once and records its work, without running it. It is a method of gpu.context().
---@param body gpulua.Body
---@return gpulua.Graph
function gpu.capture(body) end

---Makes an empty flow of tasks. It is a method of gpu.context().
---@param options gpulua.FlowOptions?
---@return gpulua.Flow
function gpu.tasks(options) end

---Makes a texture over a buffer. It is a method of gpu.context().
---@param buffer gpulua.Buffer
---@param options gpulua.TextureOptions?
---@return gpulua.Texture
function gpu.texture(buffer, options) end

---Makes a surface over a buffer. It is a method of gpu.context().
---@param buffer gpulua.Buffer
---@param options gpulua.SurfaceOptions?
---@return gpulua.Surface
function gpu.surface(buffer, options) end

---Sets the size of kernels' malloc heap, and of each thread's stack. It is a method of gpu.context().
---@param limits { heap: integer?, stack: integer?, persisting_l2: integer? } bytes
function gpu.set_limits(limits) end

---Waits for all streams. It is a method of gpu.context().
function gpu.sync() end

---Tells whether kernels can use a buffer, which may be another GPU's. It is a method of gpu.context().
---@param buffer gpulua.Buffer
---@return boolean
---@return string? reason why not
function gpu.can_access(buffer) end

---Copies a block of a 1-, 2- or 3-D array into another, between any two memories, and gives dst.
---@param copy gpulua.Copy
---@return gpulua.Buffer
function gpu.copy(copy) end

---Calls a function as a named region of profiles and of Nsight, and gives its results.
---@param name string
---@param body function|gpulua.Body
---@param ... any its arguments
---@return any ...
function gpu.region(name, body, ...) end

---Calls a function, waits for its work, and gives the time of every operation by line, then the function's results.
---@param body function|gpulua.Body
---@param ... any its arguments
---@return gpulua.Profile
---@return any ...
function gpu.profile(body, ...) end

---Runs another program, and gives the times of its kernels and copies by source line.
---@param program gpulua.ProgramOptions
---@return gpulua.ProgramProfile
function gpu.profile_program(program) end

---Opens a folder of gpulua record. Opening one that is open already gives the same recording.
---@param folder string
---@param options { context: gpulua.Context? }?
---@return gpulua.Recording
function gpu.recording(folder, options) end

---Lists the recordings in a folder of gpulua record: several after --count, or else the folder itself.
---@param folder string
---@return string[]
function gpu.recordings(folder) end

---Makes a type with C's layout, or gives the vector type of a name such as "float4".
---@param fields table|string each is { name, type, length?, alignas?, offset? }; the list may have alignas and size
---@return gpulua.Struct
function gpu.struct(fields) end

---Declares a script's flags, once, and gives their values. In the REPL they have their defaults.
---@param declarations gpulua.Option[]
---@return table<string, any>
function gpu.options(declarations) end

---Calls a function for each index on TBB's threads, and lists the results in order. Workers share gpulua's objects, and
---see copies of other values.
---@param first integer
---@param last integer
---@param body fun(index: integer): any
---@param options { workers: integer? }?
---@return any[]
function gpu.parallel_for(first, last, body, options) end

---Prints one row and writes it to --out, after waiting for all contexts.
---@param name string
---@param point table<string, any>
---@param values table<string, any>
---@param options gpulua.RowOptions?
---@return gpulua.Row
function gpu.emit(name, point, values, options) end

---Runs a function at every point of some axes, or with a budget searches them for the best. It prints the rows as they
---come. An error fails only its point.
---@param sweep gpulua.Sweep
---@return gpulua.Row[]
function gpu.sweep(sweep) end

---Ends a point's run or prepare, and gives it a skipped row.
---@param reason string?
function gpu.skip(reason) end

---Gives the ok row with the best figure, if there is one. It fails if nothing tells whether lower or higher is better.
---@param rows gpulua.Row[]
---@param options gpulua.BestOptions?
---@return gpulua.Row?
---@overload fun(rows: gpulua.Row[], options: { by: string|string[] }): gpulua.Row[]
function gpu.best(rows, options) end

---Draws in the terminal or in a file: rows as lines or a heat map, measurements as histograms of their samples, and
---explanations on a roofline.
---@param rows gpulua.Plottable
---@param options gpulua.PlotOptions|string|nil a string is out
function gpu.plot(rows, options) end

---Lists numbers, with both bounds, for an axis.
---@param first number
---@param last number
---@param step number?
---@return number[]
function gpu.range(first, last, step) end

---Lists two to the power of each number in a range.
---@param first integer
---@param last integer
---@param step integer?
---@return number[]
function gpu.pow2(first, last, step) end

---Times a body until its median is known well enough. The time of Lua and of launching stays out of the figure.
---@param body gpulua.Body
---@param options gpulua.MeasureOptions?
---@return gpulua.Measurement
function gpu.measure(body, options) end

---Measures several bodies, interleaved, and gives each one's ratio to the first.
---@param candidates gpulua.Candidate[]
---@param options gpulua.MeasureOptions?
---@return table<string, gpulua.Comparison> by name
function gpu.compare(candidates, options) end

---Tells why a body is no faster, and at which source line. Given a list such as { { "old", a }, { "new", b } }, it
---shows those side by side, and returns their explanations by name.
---@param body gpulua.Body
---@param options gpulua.ExplainOptions?
---@return gpulua.Explanation
---@overload fun(bodies: gpulua.Candidate[], options: gpulua.ExplainOptions?): table<string, gpulua.Explanation>
function gpu.explain(body, options) end

---Compiles for a GPU without needing one.
---@param spec gpulua.ModuleSpec with arch
---@return gpulua.Compiled
function gpu.compile(spec) end

---Lists a chip's metrics, without needing a GPU.
---@param chip string such as "GH100"
---@param pattern string?
---@return gpulua.Counter[]
function gpu.chip_counters(chip, pattern) end

---Tells how many passes some metrics need on a chip.
---@param chip string
---@param events string[]
---@return integer
function gpu.chip_passes(chip, events) end

---Lists everything that still has a resource, primary contexts aside.
---@return { type: string, open: boolean }[]
function gpu.handles() end

return gpu
