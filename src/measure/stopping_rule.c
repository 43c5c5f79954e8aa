#include "measure/stopping_rule.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The rule looks at this many rounds first, then each time that they have grown by half. */
enum { FIRST_LOOK = 16 };

/* Stopping as soon as an interval is narrow favours the ones that are narrow by luck, which miss more often. So the
   rule works with a lower risk, to end below the 5% that is promised. */
static const double RISK = 0.05, RISK_OF_RULE = 0.025;

const char *const tally_stop_names[] = {NULL, "precision", "tick", "samples", "max_time"};

static stats summarise(const tally *self, size_t series, bool ratios)
{
    double *column = memory_new(self->rounds, sizeof *column);
    for (size_t i = 0; i < self->rounds; i++) {
        const double *round = &self->values[i * self->series];
        column[i] = ratios ? round[series] / round[0] : round[series];
    }
    bool by_rule = !self->wanted && self->rounds >= FIRST_LOOK;
    stats found = stats_of(column, self->rounds, by_rule ? RISK_OF_RULE : RISK);
    free(column);
    return found;
}

stats tally_times(const tally *self, size_t series)
{
    return summarise(self, series, false);
}

stats tally_ratios(const tally *self, size_t series)
{
    return summarise(self, series, true);
}

/* Lowers `verdict` to what this interval allows. A tick comes back from the timer rounded, hence the margin. */
static tally_stop judge(tally_stop verdict, stats found, double precision, double tick)
{
    double reach = fmax(found.median - found.low, found.high - found.median);
    if (verdict == TALLY_GOING || reach <= precision * found.median)
        return verdict;
    return reach <= 1.01 * tick ? TALLY_TICK : TALLY_GOING;
}

static tally_stop look(const tally *self)
{
    stats first = tally_times(self, 0);
    tally_stop verdict = judge(TALLY_PRECISION, first, self->precision, self->ticks[0]);
    for (size_t i = 1; i < self->series && verdict != TALLY_GOING; i++) {
        stats own = tally_times(self, i), ratios = tally_ratios(self, i);
        double tick = fmax(self->ticks[0] / first.median, self->ticks[i] / own.median) * ratios.median;
        verdict = judge(judge(verdict, own, self->precision, self->ticks[i]), ratios, self->precision, tick);
    }
    return verdict;
}

void tally_add(tally *self, const double *round)
{
    if (self->rounds == self->next_look) {
        self->next_look = self->rounds ? self->rounds + self->rounds / 2 : FIRST_LOOK;
        self->values = memory_resize(self->values, self->next_look * self->series, sizeof *self->values);
    }
    memcpy(&self->values[self->rounds++ * self->series], round, self->series * sizeof *round);
    if (self->rounds == (self->wanted ? self->wanted : TALLY_MOST_SAMPLES / self->series))
        self->stopped_by = TALLY_SAMPLES;
    else if (!self->wanted && self->rounds == self->next_look)
        self->stopped_by = look(self);
}

void tally_clear(tally *self)
{
    free(self->values);
    self->values = NULL;
    self->rounds = self->next_look = 0;
    self->stopped_by = TALLY_GOING;
}
