/* Takes single samples of a subject: prepares its buffers and the cache, and times it. A device has one open timer. */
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
    buffer *filler;        /* for flush_queue */
    const subject *latest; /* the one that it last got ready for */
    inputs_state inputs;
    size_t late_saves;   /* samples that were spoilt by saving inputs */
    double busy_seconds; /* in all timed calls */
    bool tracing;
} timer;

/* Takes the device's `measuring` lock, and waits for the context and for the clocks to rise. timer_close follows a
   success, once the subjects are freed. */
status timer_open(timer *self, context *on, timer_kind kind, flush_state cache);
void timer_close(timer *self);

/* Resets the subject, puts the cache in its state, and leaves the device idle. A recording's part of L2 stays set aside
   until another subject's turn, or until the caller gives it back. */
status timer_get_ready(timer *self, subject *next);
/* Runs one call that is not a sample. */
status timer_prime(timer *self, subject *primed);
/* Gives the subject a replay of that many calls. */
status timer_capture(timer *self, subject *captured, size_t calls);
/* Returns the kind that takes a subject's samples: events stand in for a kernel timer that lengthens the subject. */
timer_kind timer_kind_for(timer_kind asked, const subject *timed);
/* Times `calls` calls, back to back, and gives the times per call. */
status timer_time(timer *self, subject *timed, size_t calls, subject_sample *sample);
/* Times them once with any kind, with CUPTI tracing or not, and gives their total. It retakes nothing. */
status timer_read(timer *self, subject *timed, size_t calls, timer_kind kind, bool traced, subject_sample *sample);
/* Runs that many batches of `calls` calls, back to back and untimed, to their end. */
status timer_run(timer *self, subject *run, size_t calls, size_t batches);
/* Switches to the events timer. That ends the kernel timer's tracing, which would disturb counters. */
void timer_use_events(timer *self);
