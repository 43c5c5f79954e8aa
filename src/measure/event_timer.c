#include "measure/event_timer.h"

#include <math.h>

#include "base/clock.h"

/* A gate expires when the body waits where the door cannot see it, in a C module say. Twice running is no accident. */
enum { MOST_EXPIRIES = 2, EMPTY_READINGS = 3 };
static const double LEAST_GATE_SECONDS = 0.1, MOST_GATE_SECONDS = 1;
/* Any operation adds more than the first between two events. A wait for an idle context takes less than the second. */
static const double LEAST_WORK_SECONDS = 0.5e-6, LEAST_WAIT_SECONDS = 8e-6, LEAST_WAIT_SHARE = 0.03;

enum { START, END, NULL_START, NULL_END, EVENTS };

typedef struct {
    door_gate gate;
    bool with_null_stream;
    stream_event *events[EVENTS];
    double own_seconds, null_seconds;
} bracket;

static status close_gate(context *on, const subject *timed, size_t calls, door_gate *gate)
{
    double limit = fmin(LEAST_GATE_SECONDS + 2 * (double)calls * timed->host_seconds, MOST_GATE_SECONDS);
    return timed->expiries < MOST_EXPIRIES ? stream_gate(&on->default_stream, limit, &gate->signals) : STATUS_OK;
}

static status queue(bracket *self, context *on, subject *timed, size_t calls)
{
    TRY(close_gate(on, timed, calls, &self->gate));
    TRY(stream_mark(&on->default_stream, &self->events[START]));
    if (self->with_null_stream) {
        TRY(stream_wait(&on->null_stream, self->events[START]));
        TRY(stream_mark(&on->null_stream, &self->events[NULL_START]));
    }
    if (calls)
        TRY(subject_queue(timed, on, calls, self->events[START], self->gate.signals ? &self->gate : NULL));
    TRY(stream_mark(&on->default_stream, &self->events[END]));
    return self->with_null_stream ? stream_mark(&on->null_stream, &self->events[NULL_END]) : STATUS_OK;
}

static status run(bracket *self, context *on, subject *timed, size_t calls)
{
    status outcome = queue(self, on, timed, calls);
    if (self->gate.signals)
        door_open_gate(&self->gate, NULL);
    if (outcome == STATUS_OK)
        outcome = stream_event_elapsed(self->events[START], self->events[END], &self->own_seconds);
    if (outcome == STATUS_OK && self->with_null_stream)
        outcome = stream_event_elapsed(self->events[NULL_START], self->events[NULL_END], &self->null_seconds);
    stream_drop_events(self->events, EVENTS);
    return outcome;
}

status event_timer_empty(event_timer *self, double *seconds)
{
    for (int i = self->empty_seconds > 0 ? EMPTY_READINGS : 0; i < EMPTY_READINGS; i++) {
        bracket empty = {0};
        TRY(run(&empty, self->context, &(subject){0}, 0));
        self->empty_seconds = i == 0 ? empty.own_seconds : fmin(self->empty_seconds, empty.own_seconds);
    }
    *seconds = self->empty_seconds;
    return STATUS_OK;
}

/* The second pair of events delays a very short kernel, so it is dropped where it is not needed. Without a gate it only
   reads the host's time, and stays for a body that calls a library. */
static status learn_null_stream(event_timer *self, subject *timed, const bracket *taken, bool gated)
{
    double empty = 0;
    if (gated)
        TRY(event_timer_empty(self, &empty));
    if (gated && taken->null_seconds > empty + fmax(LEAST_WORK_SECONDS, 1.5 * self->tick))
        timed->null_stream = SUBJECT_NULL_USED;
    else if (gated || !timed->foreign)
        timed->null_stream = SUBJECT_NULL_UNUSED;
    return STATUS_OK;
}

static status time_wait(context *on, double *seconds)
{
    double started = clock_now();
    TRY(context_sync_foreign(on));
    *seconds = clock_now() - started;
    return STATUS_OK;
}

/* Waits for whatever is left. Work on a library's own stream shows only as a longer wait than that for an idle context.
 */
static status find_leftovers(context *on, subject *timed, const bracket *taken, bool *found)
{
    double first, idle;
    if (!taken->with_null_stream)
        TRY(DOOR(&on->way, foreign_strays, found));
    if (*found)
        timed->null_stream = SUBJECT_NULL_USED;
    if (!*found && !taken->with_null_stream && !timed->foreign)
        return STATUS_OK;
    TRY(time_wait(on, &first));
    TRY(time_wait(on, &idle));
    double longer = fmax(taken->own_seconds, taken->null_seconds);
    *found |= timed->foreign && first - idle > fmax(LEAST_WAIT_SECONDS, LEAST_WAIT_SHARE * longer);
    return STATUS_OK;
}

status event_timer_read(event_timer *self, subject *timed, size_t calls, event_timer_reading *reading)
{
    bool may_stray = subject_may_stray(timed, self->context);
    bracket taken = {.with_null_stream = may_stray && timed->null_stream != SUBJECT_NULL_UNUSED};
    TRY(run(&taken, self->context, timed, calls));
    bool expired = !taken.gate.signals || taken.gate.signals->expired;
    timed->behind_gate = (size_t)taken.gate.queued / calls;
    timed->expiries = expired ? timed->expiries + 1 : 0;
    *reading = (event_timer_reading){.seconds = fmax(taken.own_seconds, taken.null_seconds)};
    reading->ungated = taken.gate.opened_by ? taken.gate.opened_by : expired ? "time_limit" : NULL;
    if (may_stray)
        TRY(find_leftovers(self->context, timed, &taken, &reading->incomplete));
    bool learns = taken.with_null_stream && timed->null_stream == SUBJECT_NULL_UNKNOWN;
    return learns ? learn_null_stream(self, timed, &taken, !reading->ungated) : STATUS_OK;
}
