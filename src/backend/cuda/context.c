/* CUDA contexts and their limits. */
#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "base/memory.h"

/* Makes the context current. It asks the driver each time, because a C module may have changed the current one. */
status cuda_bind(void *context)
{
    CUcontext wanted = ((cuda_context *)context)->handle, current = NULL;
    driver.cuCtxGetCurrent(&current);
    return current == wanted ? STATUS_OK : DRIVER(cuCtxSetCurrent, wanted);
}

status cuda_context_sync(void *context)
{
    return driver_check(driver.cuCtxSynchronize(), "cuCtxSynchronize");
}

status cuda_context_free_memory(void *context, size_t *bytes)
{
    size_t total;
    return DRIVER(cuMemGetInfo, bytes, &total);
}

status cuda_context_close(void *context)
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
    cuda_green_close(closing);
    if (closing->retains_primary)
        driver.cuDevicePrimaryCtxRelease(closing->ordinal);
    else
        driver.cuCtxDestroy(closing->handle);
    free(closing);
    return STATUS_OK;
}

static status set_up(cuda_context *owner, unsigned share)
{
    enum { URGENT = -100 }; /* the driver rounds this to its highest priority */
    TRY(DRIVER(cuDeviceGetAttribute, &owner->sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, owner->ordinal));
    if (share)
        TRY(cuda_green_open(owner, share));
    TRY(cuda_bind(owner));
    return DRIVER(cuStreamCreateWithPriority, &owner->own_stream, CU_STREAM_NON_BLOCKING, URGENT);
}

status cuda_context_open(void *context, int ordinal, bool primary, int64_t *sm_count, void **opened)
{
    CUcontext handle;
    bool retains = primary || *sm_count;
    TRY(retains ? DRIVER(cuDevicePrimaryCtxRetain, &handle, ordinal) : DRIVER(cuCtxCreate, &handle, 0, ordinal));
    cuda_context *made = *opened = memory_new(1, sizeof *made);
    *made = (cuda_context){handle, handle, ordinal, .retains_primary = retains, .lock = PTHREAD_MUTEX_INITIALIZER};
    status outcome = set_up(made, (unsigned)*sm_count);
    *sm_count = made->sm_count;
    if (outcome != STATUS_OK)
        cuda_context_close(made);
    return outcome;
}

/* Sets a limit, or leaves it as it was. The driver would silently grant a smaller heap than was asked for. */
static status change_limit(CUlimit code, size_t before, size_t wanted, size_t *granted)
{
    CUresult result = driver.cuCtxSetLimit(code, wanted);
    if (result == CUDA_ERROR_INVALID_VALUE && code == CU_LIMIT_STACK_SIZE)
        return FAIL("that is more than a thread can have, which is a little under 512 KiB");
    if (result == CUDA_ERROR_INVALID_VALUE)
        return FAIL("a kernel that calls malloc has run, which fixes it at %zu; set it before the first one", before);
    TRY(driver_check(result, "cuCtxSetLimit"));
    TRY(DRIVER(cuCtxGetLimit, granted, code));
    if (*granted >= wanted)
        return STATUS_OK;
    driver.cuCtxSetLimit(code, before);
    return FAIL("the driver grants at most %zu", *granted);
}

status cuda_context_limit(void *context, backend_limit which, size_t *bytes)
{
    CUlimit code = which == BACKEND_STACK ? CU_LIMIT_STACK_SIZE : CU_LIMIT_MALLOC_HEAP_SIZE;
    size_t wanted = *bytes;
    TRY(DRIVER(cuCtxGetLimit, bytes, code));
    return wanted == 0 || wanted == *bytes ? STATUS_OK : change_limit(code, *bytes, wanted, bytes);
}
