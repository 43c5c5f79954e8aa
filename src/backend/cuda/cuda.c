/* The CUDA back end's table, with its contexts, streams and events. */
#include "backend/cuda/cuda.h"

#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

/* Makes the context current. It asks the driver each time, because a C module may have changed the current one. */
static status bind(void *context)
{
    CUcontext wanted = ((cuda_context *)context)->handle, current = NULL;
    driver.cuCtxGetCurrent(&current);
    return current == wanted ? STATUS_OK : DRIVER(cuCtxSetCurrent, wanted);
}

static status context_sync(void *context)
{
    return driver_check(driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

static status context_free_memory(void *context, size_t *bytes)
{
    size_t total;
    return DRIVER(cuMemGetInfo, bytes, &total);
}

static status context_close(void *context)
{
    cuda_context *closing = context;
    if (closing->own_stream)
        driver.cuStreamDestroy(closing->own_stream);
    if (closing->own_module)
        driver.cuModuleUnload(closing->own_module);
    if (closing->general_module)
        driver.cuModuleUnload(closing->general_module);
    if (closing->signals)
        driver.cuMemFreeHost(closing->signals);
    if (closing->primary)
        driver.cuDevicePrimaryCtxRelease(closing->ordinal);
    else
        driver.cuCtxDestroy(closing->handle);
    free(closing);
    return STATUS_OK;
}

static status open_own_stream(cuda_context *owner)
{
    enum { URGENT = -100 }; /* the driver rounds this to its highest priority */
    TRY(bind(owner));
    return DRIVER(cuStreamCreateWithPriority, &owner->own_stream, CU_STREAM_NON_BLOCKING, URGENT);
}

static status context_open(void *context, int ordinal, bool primary, void **opened)
{
    CUcontext handle;
    TRY(primary ? DRIVER(cuDevicePrimaryCtxRetain, &handle, ordinal) : DRIVER(cuCtxCreate, &handle, 0, ordinal));
    cuda_context *made = *opened = memory_new(1, sizeof *made);
    *made = (cuda_context){.handle = handle, .ordinal = ordinal, .primary = primary, .lock = PTHREAD_MUTEX_INITIALIZER};
    status outcome = open_own_stream(made);
    if (outcome != STATUS_OK)
        context_close(made);
    return outcome;
}

/* Spins until no other thread is making or destroying a stream. The driver does those one at a time, and waking a
   thread that sleeps on its lock takes several times as long as the call. This lock guards no data, so it times out. */
static bool lock_streams(cuda_context *owner)
{
    const double timeout = 2e-3;
    for (double deadline = clock_now() + timeout; atomic_exchange(&owner->stream_lock, true); sched_yield())
        if (clock_now() >= deadline)
            return false;
    return true;
}

static void end_turn(cuda_context *owner, bool taken)
{
    if (taken)
        owner->stream_lock = false;
}

static status stream_open(void *context, int priority, bool blocking, void **stream)
{
    bool taken = lock_streams(context);
    status outcome = DRIVER(cuStreamCreateWithPriority, (CUstream *)stream,
                            blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, priority);
    end_turn(context, taken);
    return outcome;
}

/* Waits for a stream or an event by polling, because the driver's own waits, which also spin, cannot be interrupted. */
static status finish(CUstream stream, CUevent event, double timeout)
{
    for (double deadline = clock_now() + timeout;; sched_yield()) {
        CUresult code = event ? driver.cuEventQuery(event) : driver.cuStreamQuery(stream);
        if (code != CUDA_ERROR_NOT_READY)
            return driver_check(code, "waiting");
        if (clock_now() >= deadline)
            return STATUS_PENDING;
    }
}

static status stream_finish(void *context, void *stream, double timeout)
{
    TRY(finish(stream, NULL, timeout));
    /* Only a real synchronisation makes the driver print what kernels have printed. */
    return timeout > 0 ? DRIVER(cuStreamSynchronize, stream) : STATUS_OK;
}

static status stream_wait(void *context, void *stream, void *event)
{
    return DRIVER(cuStreamWaitEvent, stream, event, 0);
}

static status stream_close(void *context, void *stream)
{
    bool taken = lock_streams(context);
    driver.cuStreamDestroy(stream);
    end_turn(context, taken);
    return STATUS_OK;
}

static status event_record(void *context, void *stream, void **event)
{
    TRY(DRIVER(cuEventCreate, (CUevent *)event, CU_EVENT_DEFAULT));
    status outcome = DRIVER(cuEventRecord, *event, stream);
    if (outcome != STATUS_OK)
        driver.cuEventDestroy(*event);
    return outcome;
}

static status fence_signal(void *context, void *stream, void **fence)
{
    if (!*fence)
        TRY(DRIVER(cuEventCreate, (CUevent *)fence, CU_EVENT_DISABLE_TIMING));
    return DRIVER(cuEventRecord, *fence, stream);
}

static status event_finish(void *context, void *event, double timeout)
{
    return finish(NULL, event, timeout);
}

static status event_elapsed(void *context, void *from, void *to, double *seconds)
{
    float milliseconds;
    TRY(DRIVER(cuEventElapsedTime, &milliseconds, from, to));
    *seconds = milliseconds * 1e-3;
    return STATUS_OK;
}

static status event_close(void *context, void *event)
{
    driver.cuEventDestroy(event);
    return STATUS_OK;
}

const backend backend_cuda = {
    .kind = "cuda",
    .is_gpu = true,
    .null_stream = CU_STREAM_LEGACY, // NOLINT(performance-no-int-to-ptr)
    .bind = bind,
    .device_count = cuda_device_count,
    .device_describe = cuda_device_describe,
    .device_attribute = cuda_device_attribute,
    .device_sense = cuda_device_sense,
    .device_utilization = cuda_device_utilization,
    .context_open = context_open,
    .context_sync = context_sync,
    .context_free_memory = context_free_memory,
    .context_close = context_close,
    .stream_open = stream_open,
    .stream_finish = stream_finish,
    .stream_wait = stream_wait,
    .stream_close = stream_close,
    .event_record = event_record,
    .fence_signal = fence_signal,
    .event_finish = event_finish,
    .event_elapsed = event_elapsed,
    .event_close = event_close,
    .alloc = cuda_alloc,
    .poison = cuda_poison,
    .free = cuda_free,
    .locate = cuda_locate,
    .prefetch = cuda_prefetch,
    .tensor_map = cuda_tensor_map,
    .copy = cuda_copy,
    .elements = cuda_elements,
    .module_load = cuda_module_load,
    .module_global = cuda_module_global,
    .module_unload = cuda_module_unload,
    .kernel_find = cuda_kernel_find,
    .kernel_param = cuda_kernel_param,
    .kernel_allow_shared = cuda_kernel_allow_shared,
    .kernel_occupancy = cuda_kernel_occupancy,
    .graph_build = cuda_graph_build,
    .graph_launch = cuda_graph_launch,
    .graph_close = cuda_graph_close,
    .foreign_begin = cuda_foreign_begin,
    .foreign_take = cuda_foreign_take,
    .foreign_end = cuda_foreign_end,
    .foreign_launch = cuda_foreign_launch,
    .foreign_close = cuda_foreign_close,
    .foreign_null_busy = cuda_foreign_null_busy,
    .launch_check = cuda_launch_check,
    .gate = cuda_gate,
    .launch = cuda_launch,
};
