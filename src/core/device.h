/* Devices last as long as the process. Functions that return one add no handle. */
#pragma once

#include <pthread.h>

#include "backend/dispatch.h"
#include "base/limits.h"
#include "core/object.h"

typedef struct {
    object base;
    dispatcher dispatcher;
    int ordinal;
    char id[24];
    backend_device_facts facts;
    pthread_mutex_t lock; /* guards `primary` */
    struct context *primary;
    atomic_bool has_counted;
    atomic_bool measuring;     /* measurements take turns; whose turn it is may use the next */
    _Atomic double cleared_at; /* see device_note_free */
    double settled_clock;      /* where its clock stopped rising, if that was below the nominal one */
} device;

extern const object_class device_class;

/* In bytes per second, at the memory's pins; negative where that is not known. */
int64_t device_peak_bandwidth(const device *self);
/* The driver clears freed GPU memory in the background, which takes bandwidth from kernels. It does not tell when it
   has finished, so the first of these works that out, and the second waits until then. */
void device_note_free(device *self, size_t bytes);
status device_await_clearing(device *self);

/* "host", "cuda:N", or "cuda" for this task's GPU. */
status device_find(const char *id, device **found);
/* 0 where no driver is installed; a driver that fails is an error. */
status device_count_gpus(int *count);
/* Checks only the spelling. Call before any thread starts. */
status device_select(const char *id);
/* Which GPU is this task's, counting round those that it sees. Call before any thread starts. */
void device_set_local_rank(uint64_t rank);
/* Without a selection: this task's GPU, or the host, with a notice, where no driver is installed. */
status device_selected(device **found);
