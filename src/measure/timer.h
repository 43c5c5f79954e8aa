/* Takes single samples of a subject: it readies its buffers and the cache, and reads a timer. A device has one rig at a
   time. */
#pragma once

#include "measure/event_timer.h"
#include "measure/flush.h"

typedef enum { RIG_EVENTS, RIG_KERNEL, RIG_WALL } rig_timer;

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
    event_timer events;
    flush flusher;
    body_inputs inputs;
    size_t late_saves;   /* samples that were spoilt by saving inputs */
    double busy_seconds; /* in all timed calls */
    bool tracing;
} rig;

/* Waits for the device's turn, for the context, and for the clocks to rise. rig_close follows a success, once the
   subjects are freed. */
status rig_open(rig *self, context *on, rig_timer timer, flush_state cache);
void rig_close(rig *self);

/* Leaves the device idle and the cache in its state, after the subject's reset. */
status rig_get_ready(rig *self, subject *next);
/* Runs one call that is no sample. */
status rig_prime(rig *self, subject *primed);
/* Gives the subject a replay of that many calls. */
status rig_capture(rig *self, subject *captured, size_t calls);
/* Times `calls` calls, back to back. */
status rig_time(rig *self, subject *timed, size_t calls, rig_sample *sample);
/* From now on it times with events. That ends the kernel timer's tracing, which would disturb counters. */
void rig_use_events(rig *self);
