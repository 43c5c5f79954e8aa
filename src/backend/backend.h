/* The operations that a kind of device provides. Call them through backend/dispatch.h, never directly.

   Every operation's first argument is the back end's own context, which dispatch has made current; it is NULL for
   operations on a device. Arguments have been checked, and what queued work uses stays alive until its stream has
   finished. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/intervals.h"
#include "base/memory.h"
#include "base/status.h"
#include "profile/kernel_totals.h"
#include "runtime/copy.h"
#include "runtime/gate.h"

typedef enum { BACKEND_DEVICE, BACKEND_PINNED, BACKEND_PAGEABLE, BACKEND_MANAGED } backend_memory;

/* A number that the device does not have is negative. */
typedef struct {
    char name[256], uuid[48], arch[32], compute_capability[32], driver[64];
    int64_t memory, sm_count, l2_size, clock, memory_clock, bus_width, ecc, numa_node;
    bool mps;             /* this process reaches it through CUDA's Multi-Process Service */
    int64_t shared_limit; /* per block, after opting in */
} backend_device_facts;

/* A device's present state; a number is negative where unknown. */
typedef struct {
    int64_t sm_clock, memory_clock, milliwatts;
    int64_t throttle; /* NVML's bits */
} backend_readings;

/* More of that state, which a measurement has no time to read. A number is negative where unknown. */
typedef struct {
    int64_t celsius, milliwatts_limit, default_milliwatts_limit;
    int64_t pcie_generation, pcie_width, max_pcie_generation, max_pcie_width; /* the most of both card and slot */
} backend_conditions;

/* What a GPU has recorded of faults in its memory. A number is negative where unknown, and a flag is 0 or 1. */
typedef struct {
    int64_t ecc, default_ecc;
    int64_t corrected, uncorrected, lifetime_corrected, lifetime_uncorrected;
    int64_t remapped_rows, remapping_pending, remapping_failed;
    int64_t retired_pages, retirement_pending;
} backend_memory_errors;

typedef struct {
    int64_t registers, shared_bytes, local_bytes, max_threads;
    int64_t cluster[3]; /* what its source demands, or zeros */
    const char *symbol; /* if that is not the name that was asked for; else NULL */
} backend_kernel_facts;

/* What __block_size__, or .reqntid in PTX, demands of a launch. */
typedef struct {
    unsigned block[3];    /* zeros for any */
    bool counts_clusters; /* the driver takes the grid in clusters, and not in blocks */
} backend_required_block;

typedef enum { BACKEND_HEAP, BACKEND_STACK, BACKEND_PERSISTING_L2, BACKEND_LIMIT_COUNT } backend_limit;
#define BACKEND_SAME_LIMIT SIZE_MAX

typedef struct {
    void *address;
    size_t bytes;
    backend_memory kind;
    int numa_node;       /* negative for any */
    bool is_placed;      /* the caller has chosen its address, and has reserved that */
    bool has_no_context; /* `locate` found device memory from a pool or from cuMemMap */
} backend_block;

enum { BACKEND_MAX_ATTRIBUTES = 4 };

/* Launch attributes in the driver's own form, as a recording has them. */
typedef struct {
    size_t count;
    struct {
        int id;
        unsigned char value[64];
    } items[BACKEND_MAX_ATTRIBUTES];
} backend_attributes;

typedef struct {
    void *function;
    const char *name;
    unsigned grid[3], block[3], shared;
    unsigned cluster[3]; /* zeros for none */
    bool cooperative, programmatic;
    bool counts_clusters;   /* as in backend_required_block. `grid` is in blocks all the same */
    unsigned char carveout; /* 1 plus a percentage, or 0 for the driver's choice */
    size_t count, bytes;    /* of the arguments */
    unsigned char *arguments;
    const unsigned *offsets;
    backend_attributes *further; /* or NULL */
} backend_launch;

/* The work that a library queued on a stream in capture mode. */
typedef struct {
    void *recording; /* NULL if it queued nothing */
    size_t operations;
    bool stands_alone; /* it cannot be a child graph, so it must be launched by itself */
} backend_foreign;

enum { BACKEND_TENSOR_RANK = 5, BACKEND_TENSOR_MAP_BYTES = 128 };

/* A dense array as the tensor memory accelerator is to see it. Extents are innermost first. */
typedef struct {
    void *address;
    scalar type;
    unsigned rank;
    uint64_t extents[BACKEND_TENSOR_RANK];
    uint32_t box[BACKEND_TENSOR_RANK];
    unsigned swizzle, l2_promotion; /* bytes, or 0 */
    bool fill_nan;
} backend_tensor;

/* A dense array as a texture or a surface is to see it. Extents are in texels, innermost first, and 1 where unused. */
typedef struct {
    void *address;
    size_t extents[3]; /* the last is the depth, or the number of layers */
    scalar type;
    unsigned channels, rank; /* the rank does not count layers */
    bool layered;
} backend_image;

static inline size_t backend_row_bytes(const backend_image *image)
{
    return image->extents[0] * image->channels * elements_size(image->type);
}

typedef enum { BACKEND_CLAMP, BACKEND_WRAP, BACKEND_MIRROR, BACKEND_BORDER } backend_addressing;

typedef struct {
    backend_image image;
    void *array; /* or NULL to read the image's own memory, as tex1Dfetch and tex2D can */
    backend_addressing addressing;
    bool surface, interpolates, normalized, as_float;
} backend_texture;

/* One operation of a stream, or one node of a graph. A join is an empty node, which only waits. */
typedef struct {
    enum { BACKEND_JOIN, BACKEND_LAUNCH, BACKEND_COPY, BACKEND_ELEMENTS, BACKEND_FOREIGN } kind;
    union {
        const void *details;
        const backend_launch *launch;
        const copy_job *copy;
        const elements_job *elements;
        const backend_foreign *foreign;
    };
} backend_work;

static inline size_t backend_operations(backend_work work)
{
    return work.kind == BACKEND_FOREIGN ? work.foreign->operations : work.kind != BACKEND_JOIN;
}

typedef struct {
    backend_work work;
    size_t first_edge;
    uint32_t edge_count;
} backend_node;

typedef struct {
    backend_node *nodes;
    uint32_t count;
    uint32_t *edges; /* for each node in turn, the earlier nodes that it waits for, each once */
} backend_graph;

size_t backend_edge_count(const backend_graph *graph);
void backend_free_graph(backend_graph *graph);

enum { BACKEND_GUARD_BYTES = 256 };

/* The strictest alignment that an argument may need. */
enum { BACKEND_ARGUMENT_ALIGNMENT = 128 };

/* X(name, manner, parameters). The manner says whether the operation can wait:
     QUICK     returns at once.
     QUEUES    adds work to a stream, and waits only while the device's queue is full.
     POLLS     waits up to `timeout` seconds, then returns STATUS_PENDING.
     BLOCKING  may wait for the device.
     RELEASE   frees something. It may wait for the device, and cannot fail.

   device_conditions   and device_errors are for GPUs only.
   device_utilization  gives the share of the last fraction of a second in which any process had work. GPUs only.
   device_energy       gives what the whole card has used since the driver was loaded. GPUs only.
   stream_open         with `blocking`, makes a stream whose work is ordered with the null stream's.
   context_open        takes the multiprocessors wanted in `*sm_count`, or 0 for no share, and gives those granted.
   context_count_sms   finds how many multiprocessors a green context's kernels run on now. One call at a time.
   context_limit       sets a limit to at least `*bytes`, unless that is BACKEND_SAME_LIMIT, and gives its value.
   context_reset_l2    makes L2's persisting lines normal ones, at once and not in a stream's order. GPUs only.
   fence_signal        records an event with no time, made if `*fence` is NULL. A wait is for its latest record.
   poison              fills a new block with a word, and copies `guard` over its last BACKEND_GUARD_BYTES. It waits for
                       that, but for no other work. GPUs only.
   reserve             makes those addresses ready for blocks that are placed there. GPUs only.
   locate              finds the allocation that holds an address.
   peer_enable         lets the context access all that gpulua allocates in `peer`, a context on another GPU. It gives
                       STATUS_UNAVAILABLE if it cannot. GPUs only.
   prefetch            takes a GPU's ordinal, or -1 for the host.
   array_*, texture_*  are for GPUs only. array_close first copies the array to its image if `writes_back`. It waits
                       for that, but for no other work.
   module_kernels      adds the names of a precompiled module's kernels. GPUs only.
   kernel_block        finds the required block of a kernel whose PTX is not known. GPUs only.
   kernel_param        gives 0 bytes past the last parameter, or STATUS_UNAVAILABLE if the device knows no layout.
   kernel_totals       is for the host device only. CUPTI has a GPU's.
   graph_build         may keep pointers to the nodes' work, which outlasts the graph's runs. Runs never overlap.
   foreign_*           are for libraries, on GPUs only. From foreign_begin to foreign_end a stream is in capture mode.
                       foreign_take gives what it captured, and foreign_null_busy whether the null stream has work.
                       With `by_steps`, foreign_launch uses no graph if it can.
   launch_check        checks a launch that has clusters or is cooperative.
   gate                queues a kernel that holds up the stream until it is opened, or for `limit` seconds. A device has
                       one gate at a time, whose signals are valid until the next. */
#define BACKEND_OPERATIONS(X) \
    X(device_count, QUICK, int *count) \
    X(device_describe, QUICK, int ordinal, backend_device_facts *facts) \
    X(device_attribute, QUICK, int ordinal, const char *name, int64_t *value) \
    X(device_sense, QUICK, int ordinal, backend_readings *readings) \
    X(device_conditions, QUICK, int ordinal, backend_conditions *conditions) \
    X(device_errors, QUICK, int ordinal, backend_memory_errors *errors) \
    X(device_utilization, QUICK, int ordinal, unsigned *percent) \
    X(device_energy, QUICK, int ordinal, double *joules) \
    X(context_open, BLOCKING, int ordinal, bool primary, int64_t *sm_count, void **opened) \
    X(context_count_sms, BLOCKING, int64_t *count) \
    X(context_limit, BLOCKING, backend_limit which, size_t *bytes) \
    X(context_reset_l2, BLOCKING) \
    X(context_sync, BLOCKING) \
    X(context_free_memory, QUICK, size_t *bytes) \
    X(context_close, RELEASE) \
    X(stream_open, BLOCKING, int priority, bool blocking, void **stream) \
    X(stream_finish, POLLS, void *stream, double timeout) \
    X(stream_wait, QUEUES, void *stream, void *event) \
    X(stream_close, RELEASE, void *stream) \
    X(event_record, QUEUES, void *stream, void **event) \
    X(fence_signal, QUEUES, void *stream, void **fence) \
    X(event_finish, POLLS, void *event, double timeout) \
    X(event_elapsed, QUICK, void *from, void *to, double *seconds) \
    X(event_close, RELEASE, void *event) \
    X(reserve, BLOCKING, const intervals *addresses) \
    X(alloc, BLOCKING, backend_block *block) \
    X(poison, BLOCKING, const backend_block *block, uint32_t word, const unsigned char *guard) \
    X(free, RELEASE, const backend_block *block) \
    X(locate, QUICK, void *address, backend_block *found) \
    X(peer_enable, BLOCKING, void *peer) \
    X(prefetch, QUEUES, void *stream, void *address, size_t bytes, int ordinal) \
    X(tensor_map, QUICK, const backend_tensor *tensor, unsigned char *encoded) \
    X(array_open, BLOCKING, const backend_image *image, void **array) \
    X(array_copy, QUEUES, void *stream, const backend_image *image, void *array, bool to_array) \
    X(array_close, RELEASE, const backend_image *image, void *array, bool writes_back) \
    X(texture_open, BLOCKING, const backend_texture *texture, uint64_t *handle) \
    X(texture_close, RELEASE, const backend_texture *texture, uint64_t handle) \
    X(copy, QUEUES, void *stream, const copy_job *copy) \
    X(elements, QUEUES, void *stream, const elements_job *job) \
    X(module_load, BLOCKING, const void *image, size_t size, void **module) \
    X(module_global, QUICK, void *module, const char *symbol, void **address, size_t *bytes) \
    X(module_kernels, BLOCKING, void *module, memory_strings *names) \
    X(module_unload, RELEASE, void *module) \
    X(kernel_find, BLOCKING, void *module, const char *name, void **function, backend_kernel_facts *facts) \
    X(kernel_block, BLOCKING, void *function, const backend_kernel_facts *facts, backend_required_block *found) \
    X(kernel_param, QUICK, void *function, size_t index, size_t *offset, size_t *bytes) \
    X(kernel_allow_shared, QUICK, void *function, unsigned bytes) \
    X(kernel_occupancy, QUICK, void *function, int threads, size_t shared, int *blocks) \
    X(kernel_totals, QUICK, kernel_totals *totals) \
    X(graph_build, BLOCKING, const backend_graph *wanted, void **built) \
    X(graph_launch, QUEUES, void *stream, void *built) \
    X(graph_close, RELEASE, void *built) \
    X(foreign_begin, QUICK, void *stream) \
    X(foreign_take, QUICK, void *stream, backend_foreign *taken) \
    X(foreign_end, RELEASE, void *stream) \
    X(foreign_launch, QUEUES, void *stream, const backend_foreign *work, bool by_steps) \
    X(foreign_close, RELEASE, const backend_foreign *work) \
    X(foreign_null_busy, QUICK, bool *pending) \
    X(launch_check, QUICK, const backend_launch *launch) \
    X(gate, QUEUES, void *stream, double limit, volatile gate_signals **signals) \
    X(launch, QUEUES, void *stream, const backend_launch *launch)

typedef struct {
    const char *kind;
    bool is_gpu;       /* its memory is out of the CPU's reach, and freeing any waits for running kernels */
    void *null_stream; /* a GPU's stream that other code uses when it names none */
    status (*bind)(void *context);
#define X(name, manner, ...) status (*(name))(void *context, ##__VA_ARGS__);
    BACKEND_OPERATIONS(X)
#undef X
} backend;

extern const backend backend_host, backend_cuda;

/* Whether the machine has an NVIDIA driver at all, working or not. */
bool backend_driver_installed(void);
