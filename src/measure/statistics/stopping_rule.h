/* The samples of a measurement, a round at a time with one from each series, and the rule that says when they are
   enough. */
#pragma once

#include "measure/statistics/stats.h"

enum {
    STOPPING_RULE_MAX_SERIES = 256,
    STOPPING_RULE_MAX_SAMPLES = 1000000, /* in all series together */
    STOPPING_RULE_MIN_FOR_INTERVAL = 6,
};

typedef enum {
    STOPPING_RULE_GOING,
    STOPPING_RULE_PRECISION,
    STOPPING_RULE_TICK,
    STOPPING_RULE_SAMPLES,
    STOPPING_RULE_MAX_TIME,
    STOPPING_RULE_HOPELESS
} stopping_rule_stop;

extern const char *const stopping_rule_stop_names[];

typedef struct {
    /* Set by the caller; the rest starts as zeros. */
    size_t series;
    size_t wanted;                          /* rounds, or 0 to stop by precision */
    double precision;                       /* how far an interval's ends may lie from its median, as a share of that */
    double to_beat;                         /* a time: sampling ends early if the first series is far slower; or 0 */
    double ticks[STOPPING_RULE_MAX_SERIES]; /* the timer's step by series; ends that near will do too */

    stopping_rule_stop stopped_by;
    size_t rounds, next_check;
    double *values; /* round after round */
} stopping_rule;

/* Adds one sample of each series, and sets `stopped_by` once there are enough. The caller may set that too. */
void stopping_rule_add(stopping_rule *self, const double *round);
stats stopping_rule_times(const stopping_rule *self, size_t series);
/* Returns the statistics of the series' time over the first series', round by round, so that drift cancels. */
stats stopping_rule_ratios(const stopping_rule *self, size_t series);
/* Frees the samples. The rule can then take new ones. */
void stopping_rule_clear(stopping_rule *self);
