/* Times a subject between two events, queued behind a gate. A library may put work on CUDA's null stream instead of the
   body's, so that stream gets a pair of events too, until the body is seen to leave it alone. */
#pragma once

#include "measure/subject.h"

/* The caller sets `context` and `tick`, and the rest starts as zeros. */
typedef struct {
    context *context;
    double tick;
    double empty_seconds; /* 0 until it is needed */
} event_timer;

/* Times all the calls together. The context must be idle, and its default stream is idle afterwards. */
status event_timer_read(event_timer *self, subject *timed, size_t calls, subject_sample *reading);
/* Times the first call of a bound launch, a graph or a flow. */
status event_timer_read_first(event_timer *self, subject *timed, double *seconds);
/* Gives the time between two events with nothing between them. */
status event_timer_empty(event_timer *self, double *seconds);
