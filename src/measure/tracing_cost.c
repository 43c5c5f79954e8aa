#include "measure/tracing_cost.h"

#include <math.h>

static const double TOLERANCE = 0.02, MIN_EVENTS_SECONDS = 2e-6, MAX_EVENTS_SECONDS = 6e-6;
/* The most that a block has been seen to cost its multiprocessor is 1.5 us. */
static const double MAX_SECONDS_PER_BLOCK = 2e-6;
/* One slow reading could hide the cost in a shorter sample, so that takes a second pair. */
static const double LONG_SAMPLE_SECONDS = 5e-3;
enum { MIN_PAIRS = 2, MAX_PAIRS = 3 };

/* The least that each timer has read. */
typedef struct {
    double kernels, events;
    bool incomplete; /* the events have missed work */
} readings;

bool tracing_cost_is_possible(const timer *on)
{
    return on->kind == TIMER_KERNEL && on->context->dispatcher.backend->is_gpu;
}

bool tracing_cost_is_likely(const timer *on, const subject *timed, size_t calls, double seconds)
{
    double most = MAX_SECONDS_PER_BLOCK * (double)timed->blocks / (double)on->context->sm_count;
    return most > MIN_EVENTS_SECONDS / (double)calls + TOLERANCE * seconds;
}

static status read_pair(timer *on, subject *timed, size_t calls, readings *least)
{
    subject_sample traced, untraced;
    TRY(timer_read(on, timed, calls, TIMER_KERNEL, true, &traced));
    TRY(timer_read(on, timed, calls, TIMER_EVENTS, false, &untraced));
    least->kernels = fmin(least->kernels, traced.seconds);
    least->events = fmin(least->events, untraced.seconds);
    least->incomplete |= untraced.incomplete;
    return STATUS_OK;
}

static bool is_longer(const timer *on, double seconds, double than)
{
    return seconds > (1 + TOLERANCE) * than + on->tick;
}

/* Kernels cannot outlast the events around them, so a longer time under tracing is tracing's cost. That holds only if
   the events cover all of the kernels, which a last reading of events under tracing shows. */
status tracing_cost_judge(timer *on, subject *judged, size_t calls)
{
    readings least = {INFINITY, INFINITY};
    for (int pair = 1; pair <= MAX_PAIRS; pair++) {
        TRY(read_pair(on, judged, calls, &least));
        bool can_tell = pair >= MIN_PAIRS || least.kernels > LONG_SAMPLE_SECONDS;
        if (least.incomplete || (can_tell && !is_longer(on, least.kernels, least.events)))
            return STATUS_OK;
    }
    subject_sample traced;
    TRY(timer_read(on, judged, calls, TIMER_EVENTS, true, &traced));
    if (!traced.incomplete && !is_longer(on, least.kernels, traced.seconds) &&
        is_longer(on, traced.seconds, least.events))
        judged->tracing = SUBJECT_UNTRACED;
    return STATUS_OK;
}

status tracing_cost_prefer_events(timer *on, subject *judged, size_t calls)
{
    readings least = {INFINITY, INFINITY};
    for (int pair = 1; pair <= MIN_PAIRS; pair++)
        TRY(read_pair(on, judged, calls, &least));
    if (!least.incomplete && !is_longer(on, least.kernels, least.events) &&
        !is_longer(on, least.events, least.kernels + MAX_EVENTS_SECONDS))
        judged->tracing = SUBJECT_UNTRACED;
    return STATUS_OK;
}
