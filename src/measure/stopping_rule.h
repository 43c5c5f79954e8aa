/* The samples of a measurement, a round at a time with one from each series, and the rule that says when they are
   enough. */
#pragma once

#include "measure/stats.h"

enum {
    TALLY_MOST_SERIES = 256,
    TALLY_MOST_SAMPLES = 1000000, /* in all series together */
    TALLY_LEAST_FOR_INTERVAL = 6,
};

typedef enum { TALLY_GOING, TALLY_PRECISION, TALLY_TICK, TALLY_SAMPLES, TALLY_MAX_TIME } tally_stop;

extern const char *const tally_stop_names[];

typedef struct {
    /* Set by the caller; the rest starts as zeros. */
    size_t series;
    size_t wanted;                   /* rounds, or 0 to stop by precision */
    double precision;                /* how far an interval's ends may lie from its median, as a share of that */
    double ticks[TALLY_MOST_SERIES]; /* or in seconds */

    tally_stop stopped_by;
    size_t rounds, next_look;
    double *values; /* round after round */
} tally;

/* May set `stopped_by`, which the caller may also do. */
void tally_add(tally *self, const double *round);
stats tally_times(const tally *self, size_t series);
/* Of the series' time over the first one's, round by round, so that drift cancels. */
stats tally_ratios(const tally *self, size_t series);
/* Frees the samples. It can then take new ones. */
void tally_clear(tally *self);
