/* Green contexts. The driver would give each one the same first multiprocessors, so the GPU is split into its smallest
   groups, and a context takes those that the fewest others have. */
#include <string.h>

#include "backend/cuda/cuda.h"
#include "base/limits.h"
#include "base/memory.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned users[LIMITS_MAX_GPUS][CUDA_MAX_SM_GROUPS];

static void take_groups(cuda_context *owner, unsigned total, unsigned count)
{
    unsigned *used = users[owner->ordinal];
    bool *taken = owner->green.groups;
    pthread_mutex_lock(&lock);
    for (; count > 0; count--) {
        unsigned best = 0;
        for (unsigned i = 1; i < total; i++)
            best = !taken[i] && (taken[best] || used[i] < used[best]) ? i : best;
        taken[best] = true;
        used[best]++;
    }
    pthread_mutex_unlock(&lock);
}

/* Puts the context's resources first in `parts`, and gives their count. Some multiprocessors are in no small group, so
   a share of nearly all is split off in one piece. */
static status choose(cuda_context *owner, unsigned wanted, CUdevResource *parts, unsigned *count)
{
    CUdevResource whole;
    unsigned total = CUDA_MAX_SM_GROUPS;
    TRY(DRIVER(cuDeviceGetDevResource, owner->ordinal, &whole, CU_DEV_RESOURCE_TYPE_SM));
    TRY(DRIVER(cuDevSmResourceSplitByCount, parts, &total, &whole, NULL, 0, 1));
    if (total == 0 || wanted > total * parts->sm.smCount) {
        *count = 1;
        return DRIVER(cuDevSmResourceSplitByCount, parts, count, &whole, NULL, 0, wanted);
    }
    take_groups(owner, total, (wanted - 1) / parts->sm.smCount + 1);
    *count = 0;
    for (unsigned i = 0; i < total; i++)
        if (owner->green.groups[i])
            parts[(*count)++] = parts[i];
    return STATUS_OK;
}

status cuda_green_open(cuda_context *owner, unsigned wanted)
{
    if (!driver.cuGreenCtxCreate)
        return FAIL_AS(STATUS_UNAVAILABLE, "sm_count needs a driver for CUDA 12.4 or later");
    MEMORY_AUTO CUdevResource *parts = memory_new(CUDA_MAX_SM_GROUPS, sizeof *parts);
    unsigned count;
    CUdevResourceDesc description;
    TRY(choose(owner, wanted, parts, &count));
    owner->sm_count = (int)(count * parts->sm.smCount);
    TRY(DRIVER(cuDevResourceGenerateDesc, &description, parts, count));
    CUresult code =
        driver.cuGreenCtxCreate(&owner->green.handle, description, owner->ordinal, CU_GREEN_CTX_DEFAULT_STREAM);
    if (code == CUDA_ERROR_NOT_SUPPORTED)
        return FAIL_AS(STATUS_UNAVAILABLE,
                       "the driver refuses a context with sm_count on this GPU, or beside a profiler");
    TRY(driver_check(code, "cuGreenCtxCreate"));
    return DRIVER(cuCtxFromGreenCtx, &owner->handle, owner->green.handle);
}

/* The driver may run a green context's kernels on more multiprocessors than it granted, and no call says so. On Hopper
   it adds two once the process has loaded any module with child launches, and under MPS it may add more. */
status cuda_green_count_sms(void *context, int64_t *count)
{
    enum { THREADS = 1024, BLOCKS_PER_SM = 2 }; /* enough to fill a multiprocessor of any chip */
    cuda_context *owner = context;
    cuda_green *green = &owner->green;
    int all;
    TRY(DRIVER(cuDeviceGetAttribute, &all, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, owner->ordinal));
    TRY(cuda_own_kernels_load(owner));
    if (!green->marks)
        TRY(DRIVER(cuMemHostAlloc, (void **)&green->marks, sizeof *green->marks, CU_MEMHOSTALLOC_DEVICEMAP));
    memset(green->marks, 0, sizeof *green->marks);
    const backend_launch launch = {.function = green->probe,
                                   .grid = {BLOCKS_PER_SM * (unsigned)all, 1, 1},
                                   .block = {THREADS, 1, 1},
                                   .bytes = sizeof(void *),
                                   .arguments = (unsigned char *)&green->marks};
    TRY(cuda_launch(owner, owner->own_stream, &launch));
    TRY(DRIVER(cuStreamSynchronize, owner->own_stream));
    int seen = 0;
    for (size_t id = 0; id < COUNT_OF(green->marks->seen); id++)
        seen += green->marks->seen[id];
    *count = seen > owner->sm_count ? seen : owner->sm_count; /* another context's work may have kept some full */
    return STATUS_OK;
}

void cuda_green_close(cuda_context *owner)
{
    if (owner->green.probe_module)
        driver.cuModuleUnload(owner->green.probe_module);
    if (owner->green.marks)
        driver.cuMemFreeHost(owner->green.marks);
    if (owner->green.handle) {
        driver.cuCtxSetCurrent(NULL); /* the driver would leave the destroyed context current */
        driver.cuGreenCtxDestroy(owner->green.handle);
    }
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < CUDA_MAX_SM_GROUPS; i++)
        users[owner->ordinal][i] -= owner->green.groups[i];
    pthread_mutex_unlock(&lock);
}
