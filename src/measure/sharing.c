#include "measure/sharing.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"

/* A switch to another context and back takes longer than SLOW_PING_SECONDS. A sample shorter than TIME_SLICE_SECONDS
   fits in one time slice, so another process delays more pings than it spoils samples. */
static const double SLOW_PING_SECONDS = 100e-6, TIME_SLICE_SECONDS = 2e-3, PING_EVERY_SECONDS = 0.5e-3;
static const double MIN_PROBE_SECONDS = 5e-3, MAX_PROBE_SECONDS = 1, MAX_LOST_SHARE = 0.02;
enum { LONGER_PROBE = 4, BURST_PINGS = 3 };
/* NVML's utilization is a mean over up to a second. */
static const double MPS_WAIT_SECONDS = 2.5;

static status ping(sharing_watch *self, context *on)
{
    if (!on->dispatcher.backend->is_gpu)
        return STATUS_OK;
    stream_event *event;
    self->sibling_was_busy |= context_sibling_busy(on);
    double started = clock_now();
    TRY(stream_mark(&on->default_stream, &event));
    status outcome = stream_event_sync(event);
    self->pings++;
    self->pinged_at = clock_now();
    self->slow += self->pinged_at - started > SLOW_PING_SECONDS;
    object_drop(&event->base);
    return outcome;
}

status sharing_ping_if_due(sharing_watch *self, context *on)
{
    return clock_now() - self->pinged_at < PING_EVERY_SECONDS ? STATUS_OK : ping(self, on);
}

status sharing_ping_burst(sharing_watch *self, context *on)
{
    for (int i = 0; i < BURST_PINGS; i++)
        TRY(ping(self, on));
    return STATUS_OK;
}

/* Spins in a gate that nobody opens, and tells whether another context took over MAX_LOST_SHARE of that time. */
static status probe(context *on, double seconds, bool *interrupted)
{
    volatile gate_signals *signals;
    TRY(stream_gate(&on->default_stream, seconds, &signals));
    TRY(stream_sync(&on->default_stream));
    *interrupted = signals->lost > MAX_LOST_SHARE * seconds;
    return STATUS_OK;
}

/* Idles, and sees whether the GPU's utilization falls. Under MPS, processes run side by side, with no time slices. */
static status judge_mps(device *of, sharing_verdict *verdict)
{
    for (double until = clock_now() + MPS_WAIT_SECONDS; clock_now() < until;) {
        unsigned percent;
        status outcome = DISPATCH(&of->dispatcher, device_utilization, of->ordinal, &percent);
        if (outcome == STATUS_UNAVAILABLE || (outcome == STATUS_OK && percent <= 100 * MAX_LOST_SHARE))
            return STATUS_OK;
        TRY(outcome);
        TRY(interrupt_sleep());
    }
    *verdict = SHARING_PRESENT;
    return STATUS_OK;
}

/* Pings again. If the pings stay slow on a free GPU, the cause is the host or a tool, and not another process. */
static status judge_slow_pings(context *on, sharing_verdict *verdict)
{
    sharing_watch later = {0};
    TRY(sharing_ping_burst(&later, on));
    *verdict = later.slow ? SHARING_NONE : SHARING_PAST;
    return STATUS_OK;
}

status sharing_judge(const sharing_watch *self, context *on, double sample_seconds, bool uneven,
                     sharing_verdict *verdict)
{
    *verdict = SHARING_NONE;
    if (self->sibling_was_busy) {
        *verdict = context_sibling_busy(on) ? SHARING_PRESENT : SHARING_PAST;
        return STATUS_OK;
    }
    if (on->device->facts.mps)
        return judge_mps(on->device, verdict);
    bool delayed = self->slow > 0 && 4 * self->slow >= self->pings, first, second;
    if (!on->dispatcher.backend->is_gpu || (!delayed && sample_seconds < TIME_SLICE_SECONDS))
        return STATUS_OK;
    double seconds = fmax(sample_seconds, MIN_PROBE_SECONDS), longer = fmin(LONGER_PROBE * seconds, MAX_PROBE_SECONDS);
    TRY(probe(on, delayed || uneven ? longer : fmin(seconds, longer), &first));
    if (!first)
        return 2 * self->slow >= self->pings && delayed ? judge_slow_pings(on, verdict) : STATUS_OK;
    TRY(probe(on, longer, &second));
    *verdict = second ? SHARING_PRESENT : SHARING_PAST;
    return STATUS_OK;
}

status sharing_refuse(const context *on)
{
    return FAIL("another process, or another context, is using the GPU %s, so the figures would include its work. Wait "
                "for it, or choose another device; shared = true accepts such figures",
                on->device->id);
}
