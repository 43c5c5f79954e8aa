#include "cupti/activity.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/intervals.h"
#include "base/limits.h"
#include "base/memory.h"
#include "cupti/correlation.h"
#include "cupti/cupti.h"
#include "cupti/driver_calls.h"

enum { BUFFER_BYTES = 256 << 10 };

static const CUpti_ActivityKind memory_kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                  CUPTI_ACTIVITY_KIND_MEMSET};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next five */
static int users;
static bool is_set_up, profile_requested, profile_paused;
static CUpti_SubscriberHandle subscriber;

/* CUPTI also delivers records on a thread of its own. */
static struct {
    bool timed; /* the kernel timer is reading this GPU */
    kernel_totals totals;
    intervals busy;  /* when kernels ran, since the last totals */
    kernel_log *log; /* or NULL */
} traced[LIMITS_MAX_GPUS];
static pthread_mutex_t traced_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t lost;
static atomic_bool profiling;
static _Atomic int64_t clock_offset; /* CUPTI's clock minus the monotonic clock */
static atomic_llong buffers_read, kernel_records;
static void (*observe_work)(const recorder_work *work); /* in another program */

/* Later versions of each record only add fields, and all have these. */
#define WORK_OF(record, item, ...) \
    ((recorder_work){item, .gpu = (int)(record)->deviceId, .stream = (record)->streamId, \
                     .start = (int64_t)(record)->start, .end = (int64_t)(record)->end, __VA_ARGS__})

static bool is_complete(const recorder_work *work)
{
    return work->start != 0 && work->end >= work->start;
}

static void charge(uint32_t correlation, recorder_work work)
{
    if (!profiling)
        return;
    recorder_tag tag = correlation_take(correlation);
    if (!is_complete(&work)) {
        tree_get_summary()->unfinished++;
        return;
    }
    work.start -= clock_offset;
    work.end -= clock_offset;
    recorder_charge(tag, &work);
    if (observe_work)
        observe_work(&work);
}

static int64_t blocks_of(const CUpti_ActivityKernel9 *kernel)
{
    return (int64_t)kernel->gridX * kernel->gridY * kernel->gridZ;
}

static kernel_log_launch launch_of(const CUpti_ActivityKernel9 *kernel, const char *name)
{
    return (kernel_log_launch){.symbol = memory_format("%s", name),
                               .correlation = kernel->correlationId,
                               .context = kernel->contextId,
                               .in_graph = kernel->graphId != 0,
                               .start = kernel->start,
                               .end = kernel->end,
                               .blocks = blocks_of(kernel),
                               .threads = (int64_t)kernel->blockX * kernel->blockY * kernel->blockZ,
                               .registers = kernel->registersPerThread,
                               .shared_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory};
}

static void note_run(const CUpti_ActivityKernel9 *kernel, const char *name)
{
    pthread_mutex_lock(&traced_lock);
    traced[kernel->deviceId].totals.count++;
    traced[kernel->deviceId].totals.blocks += (uint64_t)blocks_of(kernel);
    if (traced[kernel->deviceId].timed)
        intervals_add(&traced[kernel->deviceId].busy, (interval){kernel->start, kernel->end});
    if (traced[kernel->deviceId].log)
        kernel_log_add(traced[kernel->deviceId].log, launch_of(kernel, name));
    pthread_mutex_unlock(&traced_lock);
}

static void read_kernel(const CUpti_ActivityKernel9 *kernel)
{
    const char *name = kernel->name ? kernel->name : "";
    operation item = strcmp(name, "gpulua_copy") == 0       ? OP_COPY_ITEM
                     : strcmp(name, "gpulua_elements") == 0 ? OP_FILL_ITEM
                                                            : OP_KERNEL_ITEM;
    const recorder_work work =
        WORK_OF(kernel, item, .name = name, .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                .block = {kernel->blockX, kernel->blockY, kernel->blockZ});
    kernel_records++;
    if (!is_complete(&work))
        lost++;
    else if (kernel->deviceId < LIMITS_MAX_GPUS && !observe_work)
        note_run(kernel, name);
    charge(kernel->correlationId, work);
}

static const char *direction_of(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return "upload";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return "download";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "host copy";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "peer copy";
    default:
        return "device copy";
    }
}

#define COPY_OF(record) \
    WORK_OF(record, OP_COPY_ITEM, .direction = direction_of((record)->copyKind), .bytes = (record)->bytes)

static void read_record(const CUpti_Activity *record)
{
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        read_kernel((const void *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        charge(copy->correlationId, COPY_OF(copy));
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        charge(peer_copy->correlationId, COPY_OF(peer_copy));
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        charge(fill->correlationId, WORK_OF(fill, OP_FILL_ITEM, .bytes = fill->bytes));
}

static void provide_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = memory_resize(NULL, BUFFER_BYTES, 1);
    *size = BUFFER_BYTES;
    *max_records = 0;
    if (observe_work)
        tree_get_summary()->buffers_out++;
}

static void read_buffer(CUcontext from, uint32_t stream_id, uint8_t *buffer, size_t size, size_t filled)
{
    for (CUpti_Activity *record = NULL; cupti.cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
        read_record(record);
    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(from, stream_id, &dropped);
    lost += dropped;
    if (profiling)
        tree_get_summary()->dropped += (long long)dropped;
    free(buffer);
    buffers_read++;
    if (observe_work)
        tree_get_summary()->buffers_out--;
}

/* With a buffer for each thread, which is its default, CUPTI 13.0 leaks 80 bytes at every flush. */
static status set_up(void)
{
    TRY(cupti_load());
    return CUPTI_TRACING(cuptiActivitySetAttribute, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &(size_t){1},
                         &(uint8_t){0});
}

/* Starts tracing for the first user. The callbacks are registered each time, since a C module may have replaced
   them. */
static status add_user(void)
{
    if (users == 0) {
        TRY(is_set_up ? STATUS_OK : set_up());
        is_set_up = true;
        TRY(CUPTI_TRACING(cuptiActivityRegisterCallbacks, provide_buffer, read_buffer));
        TRY(CUPTI_TRACING(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    }
    users++;
    return STATUS_OK;
}

static void remove_user(void)
{
    if (--users == 0)
        cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void set_timed(int gpu, bool timed)
{
    pthread_mutex_lock(&traced_lock);
    traced[gpu].timed = timed;
    intervals_free(&traced[gpu].busy);
    pthread_mutex_unlock(&traced_lock);
}

status activity_start_totals(int gpu)
{
    pthread_mutex_lock(&lock);
    status outcome = add_user();
    lost = 0;
    set_timed(gpu, outcome == STATUS_OK);
    pthread_mutex_unlock(&lock);
    return outcome;
}

void activity_stop_totals(int gpu)
{
    pthread_mutex_lock(&lock);
    remove_user();
    set_timed(gpu, false);
    pthread_mutex_unlock(&lock);
}

int activity_users(void)
{
    pthread_mutex_lock(&lock);
    int count = users;
    pthread_mutex_unlock(&lock);
    return count;
}

status activity_read_totals(int gpu, kernel_totals *totals)
{
    TRY(CUPTI_TRACING(cuptiActivityFlushAll, 0));
    if (lost)
        return FAIL("CUPTI lost the times of %zu kernels; measure fewer at once, or use timer = \"events\"",
                    (size_t)lost);
    pthread_mutex_lock(&traced_lock);
    traced[gpu].totals.nanoseconds += intervals_size(&traced[gpu].busy);
    intervals_free(&traced[gpu].busy);
    *totals = traced[gpu].totals;
    pthread_mutex_unlock(&traced_lock);
    return STATUS_OK;
}

void activity_log_kernels(int gpu, kernel_log *into)
{
    pthread_mutex_lock(&traced_lock);
    traced[gpu].log = into;
    pthread_mutex_unlock(&traced_lock);
}

/* Notes which of the script's calls queued the work. CUPTI's external correlation would do that too, but it needs a
   record of every call to the driver. */
static void on_driver_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER)
        return;
    if (recorder_current())
        correlation_note(call->correlationId, recorder_make_tag(), recorder_records_due());
}

static status record_copies(void)
{
    for (size_t i = 0; i < COUNT_OF(memory_kinds); i++)
        TRY(CUPTI_TRACING(cuptiActivityEnable, memory_kinds[i]));
    uint64_t timestamp = 0;
    TRY(CUPTI_TRACING(cuptiGetTimestamp, &timestamp)); /* the first reading is slow */
    TRY(CUPTI_TRACING(cuptiGetTimestamp, &timestamp));
    clock_offset = (int64_t)timestamp - clock_nanoseconds();
    return STATUS_OK;
}

static status subscribe(void)
{
    correlation_reset(SIZE_MAX);
    TRY(CUPTI_TRACING(cuptiSubscribe, &subscriber, on_driver_call, NULL));
    for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        if (driver_calls_queue_work(id))
            TRY(CUPTI_TRACING(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
    return record_copies();
}

static void unsubscribe(void)
{
    for (size_t i = 0; i < COUNT_OF(memory_kinds); i++)
        cupti.cuptiActivityDisable(memory_kinds[i]);
    if (subscriber)
        cupti.cuptiUnsubscribe(subscriber);
    subscriber = NULL;
    remove_user();
}

static status start_profile(void)
{
    TRY(add_user());
    status outcome = subscribe();
    if (outcome != STATUS_OK)
        unsubscribe();
    profiling = outcome == STATUS_OK;
    return outcome;
}

static void start_or_note_problem(void)
{
    tree_summary *summary = tree_get_summary();
    if (RECORDED(start_profile(), OP_CUPTI_START) != STATUS_OK)
        snprintf(summary->problem, sizeof summary->problem, "%s", status_message());
}

void activity_start_profile(void)
{
    pthread_mutex_lock(&lock);
    if (!profile_requested)
        start_or_note_problem();
    profile_requested = true;
    pthread_mutex_unlock(&lock);
}

status activity_start_program(void (*observe)(const recorder_work *work))
{
    observe_work = observe;
    TRY(add_user());
    TRY(record_copies());
    profiling = true;
    return STATUS_OK;
}

activity_counts activity_get_counts(void)
{
    return (activity_counts){buffers_read, kernel_records};
}

void activity_flush(bool force)
{
    if (profiling)
        cupti.cuptiActivityFlushAll(force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

void activity_stop_profile(void)
{
    pthread_mutex_lock(&lock);
    if (profiling)
        unsubscribe();
    profiling = profile_requested = profile_paused = false;
    pthread_mutex_unlock(&lock);
}

static status pause_for(status (*restart)(void))
{
    if (users > (profiling ? 1 : 0))
        return FAIL_AS(STATUS_UNAVAILABLE, "CUPTI cannot patch or sample kernels while the kernel timer is in use");
    activity_flush(true);
    if (profiling)
        unsubscribe();
    profile_paused = atomic_exchange(&profiling, false);
    TRY(restart ? restart() : STATUS_OK);
    is_set_up &= !restart;
    return STATUS_OK;
}

status activity_pause(status (*restart)(void))
{
    pthread_mutex_lock(&lock);
    status outcome = pause_for(restart);
    pthread_mutex_unlock(&lock);
    return outcome;
}

void activity_resume(void)
{
    pthread_mutex_lock(&lock);
    if (profile_paused)
        start_or_note_problem();
    profile_paused = false;
    pthread_mutex_unlock(&lock);
}
