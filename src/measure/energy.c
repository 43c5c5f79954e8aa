#include "measure/energy.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "measure/energy_meter.h"
#include "measure/sharing.h"

/* A device's power and clocks have followed a new load, or the end of one, after this long. */
static const double SETTLE_SECONDS = 0.25, IDLE_SETTLE_SECONDS = 0.15;
static const double IDLE_SECONDS = 0.2;
/* The device idles for a moment after each turn of calls, which is no part to speak of in a turn this long. */
static const double TURN_SECONDS = 0.01;
/* Steps are not evenly spaced, so a span may fall this much short. */
static const double SLACK_SECONDS = 0.03;
/* Power varies within a call, so a span has several. */
enum { MIN_STEPS = 4, MIN_CALLS = 10 };

/* When each turn of calls ended, and how many calls had by then. */
typedef struct {
    struct {
        double time, calls;
    } * marks;
    size_t count;
} progress;

/* From one step of the meter to a later one. */
typedef struct {
    size_t first, last;
} span;

static void mark(progress *self, double calls)
{
    self->marks = memory_resize(self->marks, self->count + 1, sizeof *self->marks);
    self->marks[self->count].time = clock_now();
    self->marks[self->count++].calls = calls;
}

/* Returns the calls that had run by a time after the first mark, with their fraction. */
static double calls_by(const progress *self, double time)
{
    size_t low = 0, high = self->count - 1;
    while (high - low > 1)
        *(self->marks[(low + high) / 2].time <= time ? &low : &high) = (low + high) / 2;
    double share = (time - self->marks[low].time) / (self->marks[high].time - self->marks[low].time);
    return self->marks[low].calls + share * (self->marks[high].calls - self->marks[low].calls);
}

/* Extends a span over the steps from `from` to `until`, and tells whether it lasts that many seconds. */
static status extend(span *self, energy_meter *meter, double from, double until, double seconds, bool *is_long)
{
    size_t count;
    TRY(energy_meter_count(meter, &count));
    while (self->first < count && energy_meter_at(meter, self->first).time < from)
        self->last = ++self->first;
    while (self->last + 1 < count && energy_meter_at(meter, self->last + 1).time <= until)
        self->last++;
    *is_long =
        self->last > self->first &&
        energy_meter_at(meter, self->last).time - energy_meter_at(meter, self->first).time >= seconds - SLACK_SECONDS;
    return STATUS_OK;
}

static double power_over(span self, energy_meter *meter)
{
    energy_meter_step first = energy_meter_at(meter, self.first), last = energy_meter_at(meter, self.last);
    return (last.joules - first.joules) / (last.time - first.time);
}

static double calls_over(span self, energy_meter *meter, const progress *made)
{
    return calls_by(made, energy_meter_at(meter, self.last).time) -
           calls_by(made, energy_meter_at(meter, self.first).time);
}

static double energy_over(span self, energy_meter *meter, const progress *made)
{
    double joules = energy_meter_at(meter, self.last).joules - energy_meter_at(meter, self.first).joules;
    return joules / calls_over(self, meter, made);
}

/* The interval is Student's, from the scatter of the single steps. The series gives its factor for 95%. */
static sampler_energy sum_up(span whole, energy_meter *meter, const progress *made)
{
    double joules = energy_over(whole, meter, made), steps = (double)(whole.last - whole.first), squares = 0;
    for (size_t i = whole.first; i < whole.last; i++)
        squares += pow(energy_over((span){i, i + 1}, meter, made) - joules, 2);
    double freedom = steps - 1, factor = 1.96 + 2.37 / freedom + 3.8 / (freedom * freedom);
    double error = factor * sqrt(squares / freedom / steps);
    return (sampler_energy){joules, fmax(0, joules - error), joules + error, power_over(whole, meter)};
}

typedef struct {
    sampler *sampled;
    timer *on;
    energy_meter *meter;
    double seconds;
} job;

static status load(const job *self, sampler_candidate *each, progress *made, sharing_watch *watch)
{
    span steps = {0};
    mark(made, 0);
    for (size_t batches = 1;;) {
        double began = made->marks[made->count - 1].time, calls = made->marks[made->count - 1].calls;
        TRY(interrupt_check());
        TRY(timer_run(self->on, &each->subject, each->batch, batches));
        mark(made, calls + (double)(batches * each->batch));
        double ended = made->marks[made->count - 1].time;
        batches *= ended - began < TURN_SECONDS ? 2 : 1;
        TRY(sharing_ping_if_due(watch, self->on->context));
        bool is_long;
        TRY(extend(&steps, self->meter, made->marks->time + SETTLE_SECONDS, ended, self->seconds, &is_long));
        if (is_long && steps.last - steps.first >= MIN_STEPS && calls_over(steps, self->meter, made) >= MIN_CALLS)
            break;
    }
    each->energy = sum_up(steps, self->meter, made);
    return STATUS_OK;
}

static status measure_one(const job *self, sampler_candidate *each)
{
    progress made = {0};
    sharing_watch watch = {0};
    status outcome = load(self, each, &made, &watch);
    free(made.marks);
    TRY(outcome);
    sensors_read(&self->sampled->sensed, self->on);
    sharing_verdict verdict;
    TRY(sharing_judge(&watch, self->on->context, 0, false, &verdict));
    self->sampled->shared |= verdict != SHARING_NONE;
    return self->sampled->shared && !self->sampled->may_share ? sharing_refuse(self->on->context) : STATUS_OK;
}

static status measure_all(const job *self, double *idle_power)
{
    for (size_t i = 0; i < self->sampled->samples.series; i++)
        TRY(measure_one(self, &self->sampled->candidates[i]));
    span steps = {0};
    double from = clock_now() + IDLE_SETTLE_SECONDS;
    for (bool is_long = false; !is_long;) {
        TRY(interrupt_sleep());
        TRY(extend(&steps, self->meter, from, INFINITY, IDLE_SECONDS, &is_long));
    }
    *idle_power = power_over(steps, self->meter);
    return STATUS_OK;
}

status energy_measure(sampler *self, timer *on, double seconds, double *idle_power)
{
    energy_meter *meter;
    TRY(energy_meter_open(on->context->device, &meter));
    status outcome = measure_all(&(job){self, on, meter, seconds}, idle_power);
    energy_meter_close(meter);
    return outcome;
}
