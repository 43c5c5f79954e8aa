/* Takes single samples of a subject: it readies its buffers and the cache, and reads a timer. A device has one rig at a
   time. */
#pragma once

#include "measure/event_timer.h"
#include "measure/flush.h"

typedef enum { TIMER_EVENTS, TIMER_KERNEL, TIMER_WALL } timer_kind;

typedef struct {
    context *context;
    timer_kind kind;
    flush_state cache;
    double tick;
    event_timer events;
    buffer *filler; /* for flush_queue */
    inputs_state inputs;
    size_t late_saves;   /* samples that were spoilt by saving inputs */
    double busy_seconds; /* in all timed calls */
    bool tracing;
} timer;

/* Waits for the device's turn, for the context, and for the clocks to rise. timer_close follows a success, once the
   subjects are freed. */
status timer_open(timer *self, context *on, timer_kind kind, flush_state cache);
void timer_close(timer *self);

/* Leaves the device idle and the cache in its state, after the subject's reset. */
status timer_get_ready(timer *self, subject *next);
/* Runs one call that is no sample. */
status timer_prime(timer *self, subject *primed);
/* Gives the subject a replay of that many calls. */
status timer_capture(timer *self, subject *captured, size_t calls);
/* Times `calls` calls, back to back. */
status timer_time(timer *self, subject *timed, size_t calls, subject_sample *sample);
/* From now on it times with events. That ends the kernel timer's tracing, which would disturb counters. */
void timer_use_events(timer *self);
