#include "measure/sampler.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"

/* A batch lasts long enough to hide the timer's own microseconds, if that many calls fit behind the gate. */
static const double BATCH_SECONDS = 1e-3, LONG_BATCH_SECONDS = 2e-2;
enum { BATCH_OPERATIONS = DOOR_GATE_CAPACITY / 2, OPERATIONS_PER_FORK = 4, SIZING_CALLS = 3 };

/* A GPU's clocks have risen already. A CPU's cannot be seen, and its threads take time to wake. */
static const double GPU_WARM_SECONDS = 1e-3, HOST_WARM_SECONDS = 2e-2;
static const double SENSE_EVERY_SECONDS = 0.1;

/* The first call is left out of the gate, since whatever loads lazily may wait for the device. */
static status warm_up(const sampler *self, rig *on, rig_subject *subject)
{
    rig_sample sample = {0};
    double started = clock_now();
    if (self->warmup != 0)
        TRY(rig_prime(on, subject));
    for (int64_t call = 1; call < self->warmup; call++)
        TRY(rig_time(on, subject, 1, &sample));
    double span = on->context->way.backend->is_gpu ? GPU_WARM_SECONDS : HOST_WARM_SECONDS;
    while (self->warmup < 0 && clock_now() - started < span)
        TRY(rig_time(on, subject, 1, &sample));
    return STATUS_OK;
}

static status quickest_call(rig *on, rig_subject *subject, double *seconds)
{
    *seconds = INFINITY;
    for (int i = 0; i < SIZING_CALLS; i++) {
        rig_sample sample;
        TRY(rig_time(on, subject, 1, &sample));
        *seconds = fmin(*seconds, sample.seconds);
    }
    return STATUS_OK;
}

/* Candidates share one size, or the timer's cost would be divided unequally and pass for a difference. Only one that
   is too slow for that cost to matter gets a smaller batch. */
static status size_batches(sampler *self, rig *on)
{
    double seconds[TALLY_MOST_SERIES], wanted = 1, fit = BATCH_OPERATIONS;
    size_t count = self->samples.series;
    for (size_t i = 0; i < count; i++) {
        rig_subject *subject = &self->candidates[i].subject;
        TRY(quickest_call(on, subject, &seconds[i]));
        wanted = fmax(wanted, ceil(BATCH_SECONDS / seconds[i]));
        size_t queued = subject->operations + OPERATIONS_PER_FORK * subject->forks;
        fit = fmin(fit, BATCH_OPERATIONS / fmax(1, fmax((double)queued, (double)subject->behind_gate)));
    }
    for (size_t i = 0; i < count; i++)
        self->candidates[i].batch = (size_t)fmax(1, fmin(fmin(wanted, fit), LONG_BATCH_SECONDS / seconds[i]));
    return STATUS_OK;
}

static int64_t lower(int64_t a, int64_t b)
{
    return a >= 0 && a < b ? a : b;
}

static void sense(sampler *self, device *of)
{
    backend_readings now, *all = &self->readings;
    if (DOOR(&of->way, device_sense, of->ordinal, &now) != STATUS_OK)
        return;
    if (self->sensed) {
        now.sm_clock = lower(all->sm_clock, now.sm_clock);
        now.memory_clock = lower(all->memory_clock, now.memory_clock);
        now.milliwatts = all->milliwatts > now.milliwatts ? all->milliwatts : now.milliwatts;
        now.throttle |= all->throttle;
    }
    *all = now;
    self->sensed = true;
}

static status take_sample(rig *on, sampler_candidate *candidate, bool displaced, double *seconds)
{
    rig_sample sample;
    if (displaced && on->cache == FLUSH_WARM)
        TRY(rig_prime(on, &candidate->subject));
    TRY(rig_time(on, &candidate->subject, candidate->batch, &sample));
    *seconds = sample.seconds;
    candidate->user += sample.user;
    candidate->system += sample.system;
    if (sample.ungated && candidate->ungated++ == 0)
        candidate->why_ungated = sample.ungated;
    return STATUS_OK;
}

/* A GPU's power cap acts on a mean over some tens of milliseconds, so idling between samples keeps its clocks up. */
static status rest(const sampler *self, double busy_seconds)
{
    for (double until = clock_now() + busy_seconds * (1 / self->duty - 1); clock_now() < until;)
        TRY(interrupt_nap());
    return STATUS_OK;
}

/* The order is shuffled, so that no candidate always follows the same one or falls in step with something periodic. */
static status take_round(sampler *self, rig *on)
{
    size_t count = self->samples.series, order[TALLY_MOST_SERIES] = {0};
    double round[TALLY_MOST_SERIES];
    for (size_t i = 0; i < count; i++) {
        size_t place = elements_mix(self->samples.rounds, i) % (i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < count; i++) {
        sampler_candidate *candidate = &self->candidates[order[i]];
        TRY(take_sample(on, candidate, count > 1, &round[order[i]]));
        TRY(rest(self, round[order[i]] * (double)candidate->batch));
    }
    tally_add(&self->samples, round);
    return STATUS_OK;
}

status sampler_run(sampler *self, rig *on)
{
    tally *samples = &self->samples;
    for (size_t i = 0; i < samples->series; i++)
        TRY(warm_up(self, on, &self->candidates[i].subject));
    if (self->candidates->batch == 0)
        TRY(size_batches(self, on));
    for (size_t i = 0; i < samples->series; i++) {
        samples->ticks[i] = on->tick / (double)self->candidates[i].batch;
        if (self->in_graphs)
            TRY(rig_capture(on, &self->candidates[i].subject, self->candidates[i].batch));
    }
    for (double started = clock_now(), sensed = started; !samples->stopped_by;) {
        TRY(take_round(self, on));
        double now = clock_now();
        bool late = now - started >= self->max_time || samples->rounds == self->most_rounds;
        if (!samples->stopped_by && late && samples->rounds >= self->least_rounds)
            samples->stopped_by = TALLY_MAX_TIME;
        if (samples->stopped_by || now - sensed >= SENSE_EVERY_SECONDS) {
            sense(self, on->context->device);
            sensed = clock_now();
        }
    }
    return STATUS_OK;
}

void sampler_free(sampler *self)
{
    for (size_t i = 0; i < self->samples.series; i++) {
        graph **replay = &self->candidates[i].subject.replay;
        if (*replay)
            object_drop(&(*replay)->base);
        *replay = NULL;
    }
    tally_free(&self->samples);
}
