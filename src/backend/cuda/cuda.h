/* What the CUDA back end's files share, and what counter sessions need to know of a context. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "backend/backend.h"
#include "backend/cuda/driver.h"
#include "base/limits.h"
#include "runtime/sm_probe.h"

enum { CUDA_MAX_SM_GROUPS = 256 };

/* A green context, which is a share of the primary context's multiprocessors. */
typedef struct {
    CUgreenCtx handle;               /* NULL in any other context */
    bool groups[CUDA_MAX_SM_GROUPS]; /* which of the GPU's smallest groups of multiprocessors it has */
    CUmodule probe_module;           /* loaded with the context's own kernels */
    CUfunction probe;
    sm_probe_marks *marks; /* pinned on first use */
} cuda_green;

typedef struct {
    CUcontext handle;
    CUcontext memory_owner; /* `handle`, or for a green context the primary one */
    int ordinal, sm_count;
    bool retains_primary;
    cuda_green green;
    CUstream own_stream;  /* for work that must not wait behind a script's work */
    pthread_mutex_t lock; /* guards the loading of the next six, and the building of recordings */
    CUmodule own_module, general_module;
    CUfunction elements, general_elements, copy, gate;
    gate_signals *signals;             /* pinned on first use */
    atomic_bool stream_lock;           /* taken while a stream is made or destroyed */
    bool shares_with[LIMITS_MAX_GPUS]; /* the GPUs that may access its placed blocks; under mapping.c's lock */
} cuda_context;

status cuda_device_count(void *context, int *count);
status cuda_device_describe(void *context, int ordinal, backend_device_facts *facts);
status cuda_device_attribute(void *context, int ordinal, const char *name, int64_t *value);
status cuda_device_sense(void *context, int ordinal, backend_readings *readings);
status cuda_device_conditions(void *context, int ordinal, backend_conditions *conditions);
status cuda_device_errors(void *context, int ordinal, backend_memory_errors *errors);
status cuda_device_energy(void *context, int ordinal, double *joules);
status cuda_device_utilization(void *context, int ordinal, unsigned *percent);
bool cuda_device_uses_mps(int ordinal);

status cuda_bind(void *context);
status cuda_context_open(void *context, int ordinal, bool primary, int64_t *sm_count, void **opened);
status cuda_context_limit(void *context, backend_limit which, size_t *bytes);
status cuda_context_reset_l2(void *context);
status cuda_context_sync(void *context);
status cuda_context_free_memory(void *context, size_t *bytes);
status cuda_context_close(void *context);
/* Makes the context a green one with at least `wanted` multiprocessors: sets its `green`, `handle` and `sm_count`.
   cuda_green_close follows, after a failure too. */
status cuda_green_open(cuda_context *owner, unsigned wanted);
void cuda_green_close(cuda_context *owner);
status cuda_green_count_sms(void *context, int64_t *count);

status cuda_reserve(void *context, const intervals *addresses);
/* These allocate and free a placed block, of device or pinned memory. */
status cuda_map(const cuda_context *owner, const backend_block *block);
void cuda_unmap(const backend_block *block);
/* Lets another GPU access the context's placed blocks, present and future. Peer access alone does not cover them. */
status cuda_share_mappings(cuda_context *owner, int gpu);

status cuda_peer_enable(void *context, void *peer);

status cuda_alloc(void *context, backend_block *block);
status cuda_poison(void *context, const backend_block *block, uint32_t word, const unsigned char *guard);
status cuda_free(void *context, const backend_block *block);
status cuda_locate(void *context, void *address, backend_block *found);
status cuda_prefetch(void *context, void *stream, void *address, size_t bytes, int ordinal);
status cuda_tensor_map(void *context, const backend_tensor *tensor, unsigned char *encoded);
/* Describes a copy of one contiguous run of bytes, or of pitched runs. */
CUDA_MEMCPY3D cuda_copy_description(const copy_job *job);
status cuda_copy(void *context, void *stream, const copy_job *copy);

status cuda_array_open(void *context, const backend_image *image, void **array);
status cuda_array_copy(void *context, void *stream, const backend_image *image, void *array, bool to_array);
status cuda_array_close(void *context, const backend_image *image, void *array, bool writes_back);
status cuda_texture_open(void *context, const backend_texture *texture, uint64_t *handle);
status cuda_texture_close(void *context, const backend_texture *texture, uint64_t handle);

/* Loads gpulua's own kernels into the context, unless they are there. */
status cuda_own_kernels_load(cuda_context *owner);
/* The launches that do the jobs which the driver has no call for. Their arguments are the job itself. */
status cuda_copy_launch(cuda_context *owner, const copy_job *job, backend_launch *launch);
status cuda_elements_launch(cuda_context *owner, const elements_job *job, backend_launch *launch);
status cuda_elements(void *context, void *stream, const elements_job *job);
status cuda_gate(void *context, void *stream, double limit, volatile gate_signals **signals);

status cuda_module_load(void *context, const void *image, size_t size, void **module);
status cuda_module_global(void *context, void *module, const char *symbol, void **address, size_t *bytes);
status cuda_module_kernels(void *context, void *module, memory_strings *names);
status cuda_module_unload(void *context, void *module);
status cuda_kernel_find(void *context, void *module, const char *name, void **function, backend_kernel_facts *facts);
status cuda_kernel_block(void *context, void *function, const backend_kernel_facts *facts,
                         backend_required_block *found);
status cuda_kernel_param(void *context, void *function, size_t index, size_t *offset, size_t *bytes);
status cuda_kernel_allow_shared(void *context, void *function, unsigned bytes);
status cuda_kernel_occupancy(void *context, void *function, int threads, size_t shared, int *blocks);

enum { CUDA_MAX_ATTRIBUTES = 4 + BACKEND_MAX_ATTRIBUTES };
/* Describes a launch as the driver takes it. `attributes` must have room for CUDA_MAX_ATTRIBUTES. */
CUlaunchConfig cuda_launch_configure(const backend_launch *launch, void *stream, CUlaunchAttribute *attributes);
status cuda_launch_check(void *context, const backend_launch *launch);
status cuda_launch(void *context, void *stream, const backend_launch *launch);

/* A launch's arguments in one block, as the driver's `extra`. */
#define CUDA_ARGUMENTS(launch) \
    { \
        CU_LAUNCH_PARAM_BUFFER_POINTER, (launch)->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, (void *)&(launch)->bytes, \
            CU_LAUNCH_PARAM_END \
    }

status cuda_graph_instantiate(cuda_context *owner, CUgraph graph, CUgraphExec *built);
status cuda_graph_build(void *context, const backend_graph *wanted, void **built);
status cuda_graph_launch(void *context, void *stream, void *built);
status cuda_graph_close(void *context, void *built);

status cuda_foreign_begin(void *context, void *stream);
status cuda_foreign_take(void *context, void *stream, backend_foreign *taken);
status cuda_foreign_end(void *context, void *stream);
CUgraph cuda_foreign_graph(const backend_foreign *work);
status cuda_foreign_launch(void *context, void *stream, const backend_foreign *work, bool by_steps);
status cuda_foreign_close(void *context, const backend_foreign *work);
status cuda_foreign_null_busy(void *context, bool *pending);
