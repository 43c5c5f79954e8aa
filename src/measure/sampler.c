#include "measure/sampler.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "measure/kernel_timer.h"
#include "measure/restoring.h"
#include "measure/sharing.h"
#include "measure/tracing_cost.h"

/* A batch lasts long enough to hide the timer's own microseconds, if that many calls fit behind the gate. */
static const double BATCH_SECONDS = 1e-3, LONG_BATCH_SECONDS = 2e-2;
enum { BATCH_OPERATIONS = DISPATCH_GATE_CAPACITY / 2, OPERATIONS_PER_FORK = 4, SIZING_CALLS = 3 };

/* The default warm-up. A GPU's clocks have risen by then. A CPU's cannot be seen, and its threads take time to wake. */
static const double GPU_WARM_SECONDS = 1e-3, HOST_WARM_SECONDS = 2e-2;
static const double SENSE_EVERY_SECONDS = 0.1;

enum { MAX_ATTEMPTS = 3, MAX_BYTES_SAVED_AHEAD = 1 << 30 };

static status warm_up(const sampler *self, timer *on, subject *each)
{
    subject_sample sample = {0};
    double started = clock_now();
    if (self->warmup != 0)
        TRY(timer_prime(on, each));
    for (int64_t call = 1; call < self->warmup; call++)
        TRY(timer_time(on, each, 1, &sample));
    double span = on->context->dispatcher.backend->is_gpu ? GPU_WARM_SECONDS : HOST_WARM_SECONDS;
    /* A function gets at least one gated call here: the first also probes the null stream, or shows that a host
       function waits, so is a poor sample. */
    for (bool due = subject_may_queue_unseen(each, on->context) || subject_calls_host(each);
         self->warmup < 0 && (due || clock_now() - started < span); due = false)
        TRY(timer_time(on, each, 1, &sample));
    return STATUS_OK;
}

static status quickest_call(timer *on, subject *each, double *seconds)
{
    *seconds = INFINITY;
    for (int i = 0; i < SIZING_CALLS; i++) {
        subject_sample sample;
        TRY(timer_time(on, each, 1, &sample));
        *seconds = fmin(*seconds, sample.seconds);
    }
    return STATUS_OK;
}

/* Gives all candidates one batch size, since an unequal share of the timer's cost would pass for a difference. Only a
   candidate that is too slow for that cost to matter gets a smaller batch. */
static status size_batches(sampler *self, timer *on)
{
    double seconds[STOPPING_RULE_MAX_SERIES], wanted = 1, fit = BATCH_OPERATIONS;
    size_t count = self->samples.series;
    for (size_t i = 0; i < count; i++) {
        subject *each = &self->candidates[i].subject;
        TRY(quickest_call(on, each, &seconds[i]));
        wanted = fmax(wanted, ceil(BATCH_SECONDS / seconds[i]));
        size_t queued = each->operations + OPERATIONS_PER_FORK * each->forks;
        fit = fmin(fit, BATCH_OPERATIONS / fmax(1, fmax((double)queued, (double)each->behind_gate)));
    }
    for (size_t i = 0; i < count; i++)
        self->candidates[i].batch = (size_t)fmax(1, fmin(fmin(wanted, fit), LONG_BATCH_SECONDS / seconds[i]));
    return STATUS_OK;
}

static status take_sample(timer *on, sampler_candidate *candidate, bool follows_others, double *seconds)
{
    subject_sample sample;
    if (follows_others && on->cache == FLUSH_WARM)
        TRY(timer_prime(on, &candidate->subject));
    TRY(timer_time(on, &candidate->subject, candidate->batch, &sample));
    *seconds = sample.seconds;
    candidate->user += sample.user;
    candidate->system += sample.system;
    if (sample.ungated && candidate->ungated++ == 0)
        candidate->why_ungated = sample.ungated;
    return STATUS_OK;
}

/* Idles to keep to the duty. A GPU's power cap acts on a mean over tens of milliseconds, so idling keeps clocks up. */
static status idle_for_duty(const sampler *self, double busy_seconds)
{
    for (double until = clock_now() + busy_seconds * (1 / self->duty - 1); clock_now() < until;)
        TRY(interrupt_sleep());
    return STATUS_OK;
}

/* Samples each candidate once, in a shuffled order, so that none always follows the same one or a periodic event. */
static status take_round(sampler *self, timer *on, sharing_watch *watch)
{
    size_t count = self->samples.series, order[STOPPING_RULE_MAX_SERIES] = {0};
    double round[STOPPING_RULE_MAX_SERIES];
    for (size_t i = 0; i < count; i++) {
        size_t place = elements_mix(self->samples.rounds, i) % (i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < count; i++) {
        sampler_candidate *candidate = &self->candidates[order[i]];
        TRY(take_sample(on, candidate, count > 1, &round[order[i]]));
        TRY(sharing_ping_if_due(watch, on->context));
        TRY(idle_for_duty(self, round[order[i]] * (double)candidate->batch));
    }
    stopping_rule_add(&self->samples, round);
    return STATUS_OK;
}

/* Starts saving the inputs. With a function and no warm-up, all buffers are saved now if they are small enough, so that
   the first call need not stop to save one and can be a sample. */
static status watch_inputs(sampler *self, timer *on)
{
    size_t count = self->samples.series;
    bool automatic = false, unknown = false;
    for (size_t i = 0; i < count; i++) {
        automatic |= subject_is_automatic(&self->candidates[i].subject);
        unknown |= !self->candidates[i].subject.body.handle;
    }
    bool one_call = count == 1 && self->warmup == 0 && self->samples.wanted == 1 && self->singly && !self->counts &&
                    !tracing_cost_is_possible(on);
    bool several_gpus = other_gpus_possible(); /* so a function's first call may have to be taken again */
    on->inputs.saves_nothing = !automatic || (one_call && !(unknown && several_gpus));
    /* The kernel timer must know of child launches, and a flush of the memory on other GPUs. */
    if (on->inputs.saves_nothing && on->kind != TIMER_KERNEL && !(several_gpus && on->cache != FLUSH_WARM))
        return STATUS_OK;
    inputs_find_exposures(&on->inputs, on->context);
    for (size_t i = 0; i < count; i++)
        TRY(subject_watch(&self->candidates[i].subject, on->context, &on->inputs));
    return unknown && self->warmup == 0 && !on->inputs.saves_nothing
               ? inputs_save_all(&on->inputs, on->context, MAX_BYTES_SAVED_AHEAD)
               : STATUS_OK;
}

static status prepare(sampler *self, timer *on)
{
    stopping_rule *samples = &self->samples;
    TRY(watch_inputs(self, on));
    sensors_start(&self->sensed, on, samples->series == 1);
    for (size_t i = 0; i < samples->series; i++)
        TRY(warm_up(self, on, &self->candidates[i].subject));
    if (self->candidates->batch == 0)
        TRY(size_batches(self, on));
    for (size_t i = 0; i < samples->series; i++) {
        samples->ticks[i] = on->tick / (double)self->candidates[i].batch;
        if (self->in_graphs)
            TRY(timer_capture(on, &self->candidates[i].subject, self->candidates[i].batch));
    }
    return STATUS_OK;
}

static void forget_samples(sampler *self, const timer *on)
{
    stopping_rule_clear(&self->samples);
    sensors_start(&self->sensed, on, self->samples.series == 1);
    for (sampler_candidate *each = self->candidates; each < self->candidates + self->samples.series; each++) {
        each->user = each->system = 0;
        each->ungated = 0;
        each->why_ungated = NULL;
    }
}

static status take_rounds(sampler *self, timer *on, sharing_watch *watch)
{
    stopping_rule *samples = &self->samples;
    if (samples->rounds)
        forget_samples(self, on);
    for (double started = clock_now(), sensed = started; !samples->stopped_by;) {
        TRY(take_round(self, on, watch));
        double now = clock_now();
        bool late = now - started >= self->max_time || samples->rounds == self->max_rounds;
        if (!samples->stopped_by && late && samples->rounds >= self->min_rounds)
            samples->stopped_by = STOPPING_RULE_MAX_TIME;
        if (samples->stopped_by || now - sensed >= SENSE_EVERY_SECONDS) {
            sensors_read(&self->sensed, on);
            sensed = clock_now();
        }
    }
    return STATUS_OK;
}

static bool is_even(const timer *on, stats times)
{
    return times.noise * times.median <= restoring_tolerance(on, times.median);
}

static status judge_sharing(const sampler *self, timer *on, const sharing_watch *watch, sharing_verdict *verdict)
{
    double longest = 0;
    bool uneven = false;
    for (size_t i = 0; i < self->samples.series; i++) {
        stats times = stopping_rule_times(&self->samples, i);
        longest = fmax(longest, times.median * (double)self->candidates[i].batch);
        uneven |= !is_even(on, times);
    }
    return sharing_judge(watch, on->context, longest, uneven, verdict);
}

static status sample_undisturbed(sampler *self, timer *on)
{
    sharing_verdict verdict = SHARING_PAST;
    for (int attempt = 0; verdict == SHARING_PAST && attempt < (self->may_share ? 1 : MAX_ATTEMPTS); attempt++) {
        sharing_watch watch = {0};
        TRY(take_rounds(self, on, &watch));
        TRY(judge_sharing(self, on, &watch, &verdict));
    }
    self->shared = verdict != SHARING_NONE;
    return self->shared && !self->may_share ? sharing_refuse(on->context) : STATUS_OK;
}

static status judge_restoring(sampler *self, timer *on, size_t series)
{
    subject *judged = &self->candidates[series].subject;
    stats times = stopping_rule_times(&self->samples, series);
    const restoring_evidence evidence = {times.median, self->samples.series == 1, self->singly, is_even(on, times)};
    restoring_verdict verdict;
    TRY(restoring_judge(on, judged, evidence, &verdict));
    if (verdict.needed && !self->singly)
        return FAIL(
            "the body's time depends on what earlier calls leave in its buffers: a call takes %.3g s on the data "
            "that it was given, and %.3g s later. Calls that run back to back cannot have it restored, so %s, or give "
            "reset = false for the steady state",
            verdict.given_seconds, verdict.changed_seconds,
            self->wants_energy ? "have the body make its input anew" : "use replay = \"single\"");
    judged->restored = verdict.needed ? &on->inputs.original : NULL;
    return STATUS_OK;
}

/* Marks the candidates that share memory with a restored one as restored too, since what it leaves them has changed. */
static void restore_with(sampler *self, const subject *restored)
{
    for (size_t i = 0; i < self->samples.series; i++) {
        subject *other = &self->candidates[i].subject;
        if (subject_is_automatic(other) && !other->restored &&
            snapshot_covers_any(restored->restored, &restored->memory.used, &other->memory.used)) {
            other->restored = restored->restored;
            restore_with(self, other);
        }
    }
}

static bool may_be_slowed(const sampler *self, const timer *on, size_t series)
{
    const sampler_candidate *each = &self->candidates[series];
    return tracing_cost_is_likely(on, &each->subject, each->batch, stopping_rule_times(&self->samples, series).median);
}

/* If tracing slows any candidate, samples again. All for which events are as good then use them, since an unequal share
   of a timer's overhead would pass for a difference. */
static status sample_untraced(sampler *self, timer *on)
{
    bool any = false;
    for (size_t i = 0; i < self->samples.series; i++) {
        sampler_candidate *each = &self->candidates[i];
        if (may_be_slowed(self, on, i))
            TRY(tracing_cost_judge(on, &each->subject, each->batch));
        any |= each->subject.tracing == SUBJECT_UNTRACED;
    }
    if (!any)
        return STATUS_OK;
    for (sampler_candidate *each = self->candidates; each < self->candidates + self->samples.series; each++)
        if (each->subject.tracing != SUBJECT_UNTRACED)
            TRY(tracing_cost_prefer_events(on, &each->subject, each->batch));
    return sample_undisturbed(self, on);
}

/* Calls sample_untraced, and puts back the output of the earlier samples. After a single call it is not known whether
   the time depends on the data, so that is restored meanwhile. */
static status sample_untraced_keeping(sampler *self, timer *on, snapshot *output)
{
    subject *first = &self->candidates->subject;
    const snapshot *original = &on->inputs.original, *restored = first->restored;
    for (size_t i = 0; i < self->samples.series; i++)
        TRY(snapshot_save_like(output, original, &self->candidates[i].subject.memory.used));
    if (first->calls == 1 && subject_is_automatic(first)) {
        TRY(restoring_check_room(on));
        first->restored = original;
    }
    TRY(sample_untraced(self, on));
    first->restored = restored;
    for (size_t i = 0; i < self->samples.series && !output->no_room && !original->no_room; i++)
        TRY(snapshot_restore(output, &self->candidates[i].subject.memory.used));
    return STATUS_OK;
}

static status avoid_tracing_cost(sampler *self, timer *on)
{
    bool any = false;
    for (size_t i = 0; i < self->samples.series; i++) {
        if (!may_be_slowed(self, on, i))
            continue;
        if (kernel_timer_traces_alone())
            any = true;
        else
            self->candidates[i].subject.tracing = SUBJECT_UNCHECKED;
    }
    snapshot output = {0};
    status outcome = any ? sample_untraced_keeping(self, on, &output) : STATUS_OK;
    snapshot_free(&output);
    return outcome;
}

/* Comes after the samples, since what a body loads can change the answer. */
static status count_sms(context *on, int64_t *count)
{
    *count = on->sm_count;
    return on->green ? RECORDED(DISPATCH(&on->dispatcher, context_count_sms, count), OP_SM_PROBE) : STATUS_OK;
}

status sampler_run(sampler *self, timer *on)
{
    TRY(prepare(self, on));
    TRY(sample_undisturbed(self, on));
    bool again = false;
    for (size_t i = 0; i < self->samples.series; i++) {
        const subject *each = &self->candidates[i].subject;
        if (subject_is_automatic(each) && !each->restored)
            TRY(judge_restoring(self, on, i));
        if (each->restored)
            restore_with(self, each);
        again |= each->restored != NULL;
    }
    if (again)
        TRY(sample_undisturbed(self, on));
    if (tracing_cost_is_possible(on))
        TRY(avoid_tracing_cost(self, on));
    return count_sms(on->context, &self->sm_count);
}

void sampler_free(sampler *self)
{
    for (size_t i = 0; i < self->samples.series; i++)
        subject_free(&self->candidates[i].subject);
    stopping_rule_clear(&self->samples);
}
