#include "profile/activity.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/once.h"
#include "counters/cupti.h"

enum { BUFFER_BYTES = 256 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `users` */
static int users;

/* CUPTI also delivers records on a thread of its own. */
static struct {
    _Atomic uint64_t count, nanoseconds;
} traced[DEVICE_MOST_GPUS];
static atomic_size_t lost;

static status check(CUptiResult code, const char *function)
{
    const char *name = "an unknown error";
    if (code == CUPTI_SUCCESS)
        return STATUS_OK;
    cupti.cuptiGetResultString(code, &name);
    return FAIL_AS(
        STATUS_UNAVAILABLE,
        "CUPTI cannot trace kernels here: %s returned %s. Run without ncu or nsys, or use timer = \"events\"", function,
        name);
}

#define TRACE(name, ...) check(cupti.name(__VA_ARGS__), #name)

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = memory_resize(NULL, BUFFER_BYTES, 1);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

static void read_buffer(CUcontext from, uint32_t stream_id, uint8_t *buffer, size_t size, size_t filled)
{
    for (CUpti_Activity *record = NULL; cupti.cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;) {
        /* Later versions of this record only add fields. */
        const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kernel->deviceId >= DEVICE_MOST_GPUS)
            continue;
        if (kernel->start == 0 || kernel->end < kernel->start) {
            lost++;
        } else {
            traced[kernel->deviceId].count++;
            traced[kernel->deviceId].nanoseconds += kernel->end - kernel->start;
        }
    }
    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(from, stream_id, &dropped);
    lost += dropped;
    free(buffer);
}

static status set_up(void)
{
    TRY(cupti_load());
    return TRACE(cuptiActivityRegisterCallbacks, lend_buffer, read_buffer);
}

static status enable(void)
{
    static once ready = ONCE_INIT;
    TRY(once_run(&ready, set_up));
    lost = 0;
    return TRACE(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static status disable(void)
{
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return STATUS_OK;
}

status activity_start(context *on)
{
    pthread_mutex_lock(&lock);
    status outcome = users ? STATUS_OK : DOOR_AROUND(&on->way, trace_start, enable());
    users += outcome == STATUS_OK;
    pthread_mutex_unlock(&lock);
    return outcome;
}

void activity_stop(context *on)
{
    pthread_mutex_lock(&lock);
    if (--users == 0)
        DOOR_AROUND(&on->way, trace_stop, disable());
    pthread_mutex_unlock(&lock);
}

status activity_totals(context *on, backend_kernel_totals *totals)
{
    TRY(DOOR_AROUND(&on->way, trace_flush, TRACE(cuptiActivityFlushAll, 0)));
    if (lost)
        return FAIL("CUPTI lost the times of %zu kernels; measure fewer at once, or use timer = \"events\"",
                    (size_t)lost);
    *totals = (backend_kernel_totals){traced[on->device->ordinal].count, traced[on->device->ordinal].nanoseconds};
    return STATUS_OK;
}
