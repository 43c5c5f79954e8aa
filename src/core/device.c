#include "core/device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/once.h"
#include "base/toolkit.h"

const object_class device_class = {.name = "device"};

enum { HOST = -1, OWN_GPU = -2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static device *known[1 + LIMITS_MAX_GPUS];
static char selection[24];
static uint64_t local_rank;

#ifdef GPULUA_CUDA
static const backend *const gpu_backend = &backend_cuda;
#else
static const backend *const gpu_backend = NULL;
#endif

static status parse(const char *id, int *ordinal)
{
    const char *digits = strncmp(id, "cuda:", 5) == 0 ? id + 5 : "";
    size_t length = strlen(digits);
    if (strcmp(id, "host") == 0)
        *ordinal = HOST;
    else if (strcmp(id, "cuda") == 0)
        *ordinal = OWN_GPU;
    else if (length >= 1 && length <= 6 && strspn(digits, "0123456789") == length)
        *ordinal = (int)strtol(digits, NULL, 10);
    else
        return FAIL("unknown device '%s': expected 'host', 'cuda' or 'cuda:N'", id);
    return STATUS_OK;
}

status device_count_gpus(int *count)
{
    *count = 0;
    if (!backend_driver_installed())
        return STATUS_OK;
    if (!gpu_backend)
        return FAIL(TOOLKIT_ABSENT ", or pass --device host");
    TRY(DISPATCH(&(dispatcher){.backend = gpu_backend}, device_count, count));
    *count = *count < LIMITS_MAX_GPUS ? *count : LIMITS_MAX_GPUS;
    return STATUS_OK;
}

static status make(int ordinal)
{
    const backend *kind = ordinal == HOST ? &backend_host : gpu_backend;
    backend_device_facts facts;
    TRY(DISPATCH(&(dispatcher){.backend = kind}, device_describe, ordinal, &facts));
    device *made = known[1 + ordinal] = object_new(sizeof *made, &device_class, NULL);
    made->dispatcher.backend = kind;
    made->ordinal = ordinal;
    made->facts = facts;
    snprintf(made->id, sizeof made->id, ordinal == HOST ? "host" : "cuda:%d", ordinal);
    pthread_mutex_init(&made->lock, NULL);
    return STATUS_OK;
}

status device_find(const char *id, device **found)
{
    int ordinal, count = 0;
    TRY(parse(id, &ordinal));
    if (ordinal != HOST) {
        TRY(device_count_gpus(&count));
        if (ordinal == OWN_GPU)
            ordinal = count ? (int)(local_rank % (uint64_t)count) : 0;
        if (ordinal >= count && !backend_driver_installed())
            return FAIL("there is no device %s: no NVIDIA driver is installed", id);
        if (ordinal >= count)
            return FAIL("there is no device %s: this machine has %d CUDA device%s", id, count, count == 1 ? "" : "s");
    }
    pthread_mutex_lock(&lock);
    status outcome = known[1 + ordinal] ? STATUS_OK : make(ordinal);
    *found = known[1 + ordinal];
    pthread_mutex_unlock(&lock);
    return outcome;
}

status device_select(const char *id)
{
    int ordinal;
    TRY(parse(id, &ordinal));
    snprintf(selection, sizeof selection, "%s", id);
    return STATUS_OK;
}

void device_set_local_rank(uint64_t rank)
{
    local_rank = rank;
}

static status select_default(void)
{
    int count = 0;
    if (!*selection && !backend_driver_installed()) {
        fputs("gpulua: no NVIDIA driver is installed, so this runs on the host device (the CPU)\n", stderr);
        return device_select("host");
    }
    if (!*selection)
        device_select("cuda");
    /* No warning if the task sees only one GPU: the launcher has most likely given it that one for itself. */
    if (strcmp(selection, "cuda") == 0 && device_count_gpus(&count) == STATUS_OK && count > 1 &&
        local_rank >= (uint64_t)count)
        fprintf(stderr,
                "gpulua: warning: task %llu of this host sees only %d GPUs, so it may share one, which spoils times\n",
                (unsigned long long)local_rank, count);
    return STATUS_OK;
}

status device_selected(device **found)
{
    static once chosen = ONCE_INIT;
    TRY(once_run(&chosen, select_default));
    return device_find(selection, found);
}

/* Two transfers per clock, of bus_width bits. */
int64_t device_peak_bandwidth(const device *self)
{
    const backend_device_facts *facts = &self->facts;
    return facts->memory_clock > 0 && facts->bus_width > 0 ? 2 * facts->memory_clock * facts->bus_width / 8 : -1;
}

/* Estimates the clearing at 400 GB/s, since an H200 clears 426 GB/s, or at an eighth of the peak if that is lower. */
void device_note_free(device *self, size_t bytes)
{
    double rate = fmin(400e9, (double)device_peak_bandwidth(self) / 8);
    if (rate > 0)
        self->cleared_at = fmax(self->cleared_at, clock_now()) + (double)bytes / rate;
}

status device_await_clearing(device *self)
{
    while (clock_now() < self->cleared_at)
        TRY(interrupt_sleep());
    return STATUS_OK;
}
