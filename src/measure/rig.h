/* Takes single samples of a body: it readies the cache, holds the device at a gate and reads a timer. A device has one
   rig at a time. */
#pragma once

#include "core/graph.h"
#include "counters/session.h"
#include "measure/flush.h"

typedef enum { RIG_EVENTS, RIG_KERNEL, RIG_WALL } rig_timer;

typedef struct {
    scope_body body, reset;
    graph *replay; /* if rig_capture has made one, it stands for the calls of a sample; the caller drops it */
    /* What earlier samples showed; starts as zeros. */
    size_t operations, forks, kernels; /* per call; kernels only with their timer */
    backend_kernel_run longest;        /* likewise */
    size_t behind_gate;                /* per call, with the waits and events that order its work */
    double host_seconds;               /* per call */
    bool escapes;                      /* in any call, a library used CUDA's null stream */
    int expiries;                      /* of the gate, in a row */
} rig_subject;

/* Times are per call. */
typedef struct {
    double seconds;
    double user, system; /* with the wall timer */
    const char *ungated; /* with the events timer: why the gate did not hold until all was queued, or NULL */
} rig_sample;

typedef struct {
    context *context;
    rig_timer timer;
    flush_state cache;
    double tick;
    flush flusher;
    bool tracing;
} rig;

/* Waits for the device's turn, for the context, and for the clocks to rise. rig_close follows a success. */
status rig_open(rig *self, context *on, rig_timer timer, flush_state cache);
void rig_close(rig *self);

/* Runs one call, untimed and with no gate. */
status rig_prime(rig *self, rig_subject *subject);
/* Records `calls` calls in the subject's graph, and runs that once, which puts it on the device. */
status rig_capture(rig *self, rig_subject *subject, size_t calls);
/* Times `calls` calls, back to back. */
status rig_time(rig *self, rig_subject *subject, size_t calls, rig_sample *sample);
/* Ends the kernel timer's tracing, which would disturb counters. */
void rig_stop_timing(rig *self);
/* Counts one call, repeated for each of the session's passes. */
status rig_count(rig *self, rig_subject *subject, session *counters);
