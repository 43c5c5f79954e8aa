#include "measure/counting.h"

#include "base/clock.h"
#include "measure/restoring.h"
#include "measure/sharing.h"
#include "measure/statistics/stats.h"

enum { MAX_TIMINGS = 7 };
static const double MAX_TIMING_SECONDS = 0.1;

bool counting_repeats(const session *counters)
{
    return counters->passes > 1 || counters->needs_duration;
}

/* Times the body, less the events' own time. That leaves the time from its start to its end, as in Nsight Compute. */
static status find_duration(timer *on, subject *counted, double *seconds)
{
    double times[MAX_TIMINGS], empty;
    size_t count = 0;
    for (double started = clock_now(); count < MAX_TIMINGS && clock_now() - started < MAX_TIMING_SECONDS;) {
        subject_sample sample;
        TRY(timer_time(on, counted, 1, &sample));
        times[count++] = sample.seconds;
    }
    TRY(event_timer_empty(&on->events, &empty));
    *seconds = stats_of(times, count, 0).median - empty;
    return *seconds > 2 * on->events.tick
               ? STATUS_OK
               : FAIL("the body queues no work on the GPU, so it has no duration and no rates");
}

static status count_pass(timer *on, subject *counted, session *counters, bool warms, bool *finished)
{
    if (warms)
        TRY(timer_prime(on, counted));
    TRY(timer_get_ready(on, counted));
    TRY(session_start_pass(counters));
    TRY(subject_run(counted, on->context, &(double){0}));
    return session_stop_pass(counters, finished);
}

static status count(timer *on, subject *counted, session *counters, bool warms)
{
    double duration = 0;
    if (counters->needs_duration)
        TRY(find_duration(on, counted, &duration));
    status outcome = STATUS_OK;
    for (bool finished = false; !finished && outcome == STATUS_OK;)
        outcome = count_pass(on, counted, counters, warms, &finished);
    if (outcome != STATUS_OK)
        session_abort(counters);
    else if (counters->needs_duration)
        session_rescale(counters, duration);
    return outcome;
}

/* With a flushed cache, which restoring cannot disturb, the inputs are always restored: counts can depend on the data
   even where the time does not. The flush reads, since evicting dirty lines would count as the body's writes. */
void counting_begin(timer *on, subject *counted)
{
    timer_use_events(on);
    object_clear(&counted->replay);
    if (on->cache != FLUSH_WARM)
        on->cache = FLUSH_CLEAN;
    if (on->cache != FLUSH_WARM && subject_is_automatic(counted) && !on->inputs.original.no_room)
        counted->restored = &on->inputs.original;
}

status counting_run(timer *on, subject *counted, session *counters)
{
    counting_begin(on, counted);
    return count(on, counted, counters, on->cache == FLUSH_WARM);
}

/* Skips the check inside a body: its measurement has checked already, and holds the device lock that a probe needs. */
status counting_refuse_if_shared(context *on)
{
    sharing_watch watch = {0};
    if (scope_current)
        return STATUS_OK;
    TRY(context_sync(on));
    TRY(sharing_ping_burst(&watch, on));
    if (!watch.slow && !on->device->facts.mps)
        return STATUS_OK;
    timer exclusive;
    sharing_verdict verdict;
    TRY(timer_open(&exclusive, on, TIMER_EVENTS, FLUSH_WARM));
    status outcome = sharing_judge(&watch, on, 0, false, &verdict);
    timer_close(&exclusive);
    return outcome == STATUS_OK && verdict == SHARING_PRESENT ? sharing_refuse(on) : outcome;
}

/* Runs a function once uncounted first, so that the saving of its buffers is not counted. */
status counting_run_alone(timer *on, subject *counted, session *counters)
{
    if (subject_is_automatic(counted)) {
        inputs_find_exposures(&on->inputs, on->context);
        TRY(subject_watch(counted, on->context, &on->inputs));
        if (!counted->body.handle)
            TRY(timer_prime(on, counted));
        TRY(restoring_check_room(on));
        counted->restored = &on->inputs.original;
    }
    return count(on, counted, counters, false);
}
