#include "inject/gpus.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/intervals.h"
#include "inject/storage.h"

/* Records come nearly in the order of their times, so only this many of the latest busy periods are kept. */
enum { KEPT_PERIODS = 1 << 14 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    intervals busy;
    uint64_t horizon; /* the end of the last period that was forgotten */
} gpus[LIMITS_MAX_GPUS];

void gpus_identify(void)
{
    static atomic_flag asked = ATOMIC_FLAG_INIT;
    if (storage_facts->driver || atomic_flag_test_and_set(&asked))
        return;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    CUresult (*get_name)(char *, int, CUdevice) = driver ? dlsym(driver, "cuDeviceGetName") : NULL;
    CUresult (*get_uuid)(CUuuid *, CUdevice) = driver ? dlsym(driver, "cuDeviceGetUuid_v2") : NULL;
    CUresult (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    CUresult (*get_count)(int *) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int count = 0;
    if (!get_name || !get_uuid || !get_version || !get_count || get_count(&count) != CUDA_SUCCESS)
        return;
    for (int i = 0; i < count && i < LIMITS_MAX_GPUS; i++) {
        process_gpu *facts = &storage_facts->gpus[i];
        get_name(facts->name, sizeof facts->name, i);
        get_uuid((CUuuid *)facts->uuid, i);
    }
    get_version(&storage_facts->driver);
}

static void forget_old_periods(int gpu)
{
    intervals *busy = &gpus[gpu].busy;
    busy->count -= KEPT_PERIODS;
    gpus[gpu].horizon = busy->items[KEPT_PERIODS - 1].end;
    memmove(busy->items, busy->items + KEPT_PERIODS, busy->count * sizeof *busy->items);
}

void gpus_add_work(const recorder_work *work)
{
    if (work->gpu < 0 || work->gpu >= LIMITS_MAX_GPUS)
        return;
    process_gpu *facts = &storage_facts->gpus[work->gpu];
    intervals *busy = &gpus[work->gpu].busy;
    pthread_mutex_lock(&lock);
    facts->first = !facts->first || work->start < facts->first ? work->start : facts->first;
    facts->last = work->end > facts->last ? work->end : facts->last;
    uint64_t start = (uint64_t)work->start, horizon = gpus[work->gpu].horizon;
    const interval whole = {start > horizon ? start : horizon, (uint64_t)work->end};
    for (interval rest = whole, part; intervals_next_outside(busy, &rest, &part);)
        facts->busy += (int64_t)(part.end - part.begin);
    intervals_add(busy, whole);
    if (busy->count >= (size_t)2 * KEPT_PERIODS)
        forget_old_periods(work->gpu);
    pthread_mutex_unlock(&lock);
}
