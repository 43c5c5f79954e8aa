/* The CUDA back end's table, with its streams and events. */
#include "backend/cuda/cuda.h"

#include <sched.h>

#include "base/clock.h"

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
    .bind = cuda_bind,
    .device_count = cuda_device_count,
    .device_describe = cuda_device_describe,
    .device_attribute = cuda_device_attribute,
    .device_sense = cuda_device_sense,
    .device_conditions = cuda_device_conditions,
    .device_errors = cuda_device_errors,
    .device_energy = cuda_device_energy,
    .device_utilization = cuda_device_utilization,
    .context_open = cuda_context_open,
    .context_count_sms = cuda_green_count_sms,
    .context_limit = cuda_context_limit,
    .context_reset_l2 = cuda_context_reset_l2,
    .context_sync = cuda_context_sync,
    .context_free_memory = cuda_context_free_memory,
    .context_close = cuda_context_close,
    .stream_open = stream_open,
    .stream_finish = stream_finish,
    .stream_wait = stream_wait,
    .stream_close = stream_close,
    .event_record = event_record,
    .fence_signal = fence_signal,
    .event_finish = event_finish,
    .event_elapsed = event_elapsed,
    .event_close = event_close,
    .reserve = cuda_reserve,
    .alloc = cuda_alloc,
    .poison = cuda_poison,
    .free = cuda_free,
    .locate = cuda_locate,
    .peer_enable = cuda_peer_enable,
    .prefetch = cuda_prefetch,
    .tensor_map = cuda_tensor_map,
    .array_open = cuda_array_open,
    .array_copy = cuda_array_copy,
    .array_close = cuda_array_close,
    .texture_open = cuda_texture_open,
    .texture_close = cuda_texture_close,
    .copy = cuda_copy,
    .elements = cuda_elements,
    .module_load = cuda_module_load,
    .module_global = cuda_module_global,
    .module_kernels = cuda_module_kernels,
    .module_unload = cuda_module_unload,
    .kernel_find = cuda_kernel_find,
    .kernel_block = cuda_kernel_block,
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
