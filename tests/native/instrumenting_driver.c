/* The stand-in of pretend_driver.c, with a CUPTI whose tracing lengthens kernels, and a clock that only they advance.
   A kernel whose arguments are a `costs` takes that long, and the events around it take 2 us more. */
#include <string.h>

#include "cupti/cupti.h"
#include "pretend.h"

typedef struct {
    uint64_t *calls;        /* as a kernel named `tick` counts them */
    uint64_t plain, traced; /* nanoseconds */
    uint64_t beside_events; /* how many of those pass where events cannot see them */
} costs;

enum { EVENTS_NANOSECONDS = 2000, MAX_EVENTS = 64, MAX_RECORDS = 1024 };

static uint64_t kernel_clock = 1, event_clock;
static struct {
    const void *event;
    uint64_t time;
} recorded[MAX_EVENTS];
static size_t latest;

static bool is_tracing;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_ActivityKernel9 records[MAX_RECORDS];
static size_t record_count;

static int launch(const CUlaunchConfig *configuration, void *function, void **each, void **extra)
{
    if (extra && *(size_t *)extra[3] == sizeof(costs)) {
        const costs *given = extra[1];
        uint64_t time = is_tracing ? given->traced : given->plain;
        if (is_tracing && record_count < MAX_RECORDS)
            records[record_count++] = (CUpti_ActivityKernel9){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                              .start = kernel_clock,
                                                              .end = kernel_clock + time,
                                                              .name = "tick",
                                                              .gridX = (int)configuration->gridDimX,
                                                              .gridY = 1,
                                                              .gridZ = 1,
                                                              .blockX = (int)configuration->blockDimX,
                                                              .blockY = 1,
                                                              .blockZ = 1};
        kernel_clock += time;
        event_clock += time - given->beside_events;
    }
    return PRETEND(cuLaunchKernelEx, configuration, function, each, extra);
}

static int record(void *event, void *stream)
{
    latest = (latest + 1) % MAX_EVENTS;
    recorded[latest].event = event;
    recorded[latest].time = event_clock;
    return PRETEND(cuEventRecord, event, stream);
}

static uint64_t time_of(const void *event)
{
    size_t i = latest;
    while (recorded[i].event != event)
        i = (i + MAX_EVENTS - 1) % MAX_EVENTS;
    return recorded[i].time;
}

static int elapsed(float *milliseconds, void *from, void *to)
{
    *milliseconds = 1e-6F * (float)(time_of(to) - time_of(from) + EVENTS_NANOSECONDS);
    return 0;
}

CUresult cuDriverGetVersion(int *version)
{
    return PRETEND(cuDriverGetVersion, version);
}

CUresult cuGetProcAddress(const char *wanted, void **function, int since, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *found)
{
    *function = strcmp(wanted, "cuLaunchKernelEx") == 0     ? (void *)launch
                : strcmp(wanted, "cuEventRecord") == 0      ? (void *)record
                : strcmp(wanted, "cuEventElapsedTime") == 0 ? (void *)elapsed
                                                            : pretend_find(wanted, since);
    return CUDA_SUCCESS;
}

static void flush(void)
{
    uint8_t *buffer;
    size_t size, filled = record_count * sizeof *records;
    request(&buffer, &size, &(size_t){0});
    memcpy(buffer, records, filled);
    record_count = 0;
    complete(NULL, 0, buffer, size, filled);
}

static CUptiResult next_record(const uint8_t *buffer, size_t filled, const uint8_t **at)
{
    *at = *at ? *at + sizeof *records : buffer;
    return *at < buffer + filled ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

/* It traces kernels, and refuses all else. */
static int answer(const char *name, void *first, void *second, void *third)
{
    if (strcmp(name, "cuptiActivityGetNextRecord") == 0)
        return next_record(first, (size_t)second, third);
    if (strcmp(name, "cuptiActivityRegisterCallbacks") == 0) {
        request = (CUpti_BuffersCallbackRequestFunc)first;
        complete = (CUpti_BuffersCallbackCompleteFunc)second;
    }
    if (strcmp(name, "cuptiActivityEnable") == 0 || strcmp(name, "cuptiActivityDisable") == 0)
        is_tracing = strstr(name, "Enable") != NULL;
    if (strcmp(name, "cuptiActivityFlushAll") == 0)
        flush();
    bool is_for_tracing = strstr(name, "cuptiActivity") || strstr(name, "ubscribe") || strstr(name, "Callback") ||
                          strstr(name, "Timestamp");
    return is_for_tracing && !strstr(name, "CallbackName") ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED;
}

#define X(name) \
    int instrumenting_##name(void *first, void *second, void *third) __asm__(#name); \
    int instrumenting_##name(void *first, void *second, void *third) \
    { \
        return answer(#name, first, second, third); \
    }
CUPTI_FUNCTIONS(X)
