#include "measure/statistics/stopping_rule.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The rule first checks the intervals after this many rounds, then each time that the rounds have grown by half. */
enum { FIRST_CHECK = 16 };

/* Stopping as soon as an interval is narrow favours the ones that are narrow by luck, which miss more often. So the
   rule works with a lower risk, to end below the 5% that is promised. */
static const double RISK = 0.05, RISK_OF_RULE = 0.025;

/* A series is hopeless once its quickest sample is this many times the time to beat: by far, or after a few samples. */
static const double FAR_BEHIND = 5, BEHIND = 1.25;
enum { FEW_SAMPLES = 3 };

const char *const stopping_rule_stop_names[] = {NULL, "precision", "tick", "samples", "max_time", "hopeless"};

static stats summarise(const stopping_rule *self, size_t series, bool ratios)
{
    MEMORY_AUTO double *column = memory_new(self->rounds, sizeof *column);
    for (size_t i = 0; i < self->rounds; i++) {
        const double *round = &self->values[i * self->series];
        column[i] = ratios ? round[series] / round[0] : round[series];
    }
    bool by_rule = !self->wanted && self->rounds >= FIRST_CHECK;
    return stats_of(column, self->rounds, by_rule ? RISK_OF_RULE : RISK);
}

stats stopping_rule_times(const stopping_rule *self, size_t series)
{
    return summarise(self, series, false);
}

stats stopping_rule_ratios(const stopping_rule *self, size_t series)
{
    return summarise(self, series, true);
}

/* Returns `verdict`, lowered to what this interval allows. A tick comes back from the timer rounded, hence the 1.01. */
static stopping_rule_stop judge(stopping_rule_stop verdict, stats found, double precision, double tick)
{
    double half_width = fmax(found.median - found.low, found.high - found.median);
    if (verdict == STOPPING_RULE_GOING || half_width <= precision * found.median)
        return verdict;
    return half_width <= 1.01 * tick ? STOPPING_RULE_TICK : STOPPING_RULE_GOING;
}

static stopping_rule_stop check(const stopping_rule *self)
{
    stats first = stopping_rule_times(self, 0);
    stopping_rule_stop verdict = judge(STOPPING_RULE_PRECISION, first, self->precision, self->ticks[0]);
    for (size_t i = 1; i < self->series && verdict != STOPPING_RULE_GOING; i++) {
        stats own = stopping_rule_times(self, i), ratios = stopping_rule_ratios(self, i);
        double tick = fmax(self->ticks[0] / first.median, self->ticks[i] / own.median) * ratios.median;
        verdict = judge(judge(verdict, own, self->precision, self->ticks[i]), ratios, self->precision, tick);
    }
    return verdict;
}

static bool is_hopeless(const stopping_rule *self)
{
    double limit = (self->rounds < FEW_SAMPLES ? FAR_BEHIND : BEHIND) * self->to_beat + self->ticks[0];
    for (size_t i = 0; i < self->rounds; i++)
        if (self->values[i * self->series] <= limit)
            return false;
    return true;
}

void stopping_rule_add(stopping_rule *self, const double *round)
{
    if (self->rounds == self->next_check) {
        self->next_check = self->rounds ? self->rounds + self->rounds / 2 : FIRST_CHECK;
        self->values = memory_resize(self->values, self->next_check * self->series, sizeof *self->values);
    }
    memcpy(&self->values[self->rounds++ * self->series], round, self->series * sizeof *round);
    if (self->rounds == (self->wanted ? self->wanted : STOPPING_RULE_MAX_SAMPLES / self->series))
        self->stopped_by = STOPPING_RULE_SAMPLES;
    else if (!self->wanted && self->to_beat > 0 && is_hopeless(self))
        self->stopped_by = STOPPING_RULE_HOPELESS;
    else if (!self->wanted && self->rounds == self->next_check)
        self->stopped_by = check(self);
}

void stopping_rule_clear(stopping_rule *self)
{
    free(self->values);
    self->values = NULL;
    self->rounds = self->next_check = 0;
    self->stopped_by = STOPPING_RULE_GOING;
}
