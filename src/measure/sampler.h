/* A whole measurement of one or more candidates: warm-up, then interleaved samples until there are enough.
   It samples again if another process has disturbed it, or if a body turns out to need its buffers restored. */
#pragma once

#include "measure/sensors.h"
#include "measure/stopping_rule.h"
#include "measure/timer.h"

enum { SAMPLER_MAX_BATCH = 1000000 };

typedef struct {
    subject subject;
    size_t batch; /* calls per sample; 0 in all asks for as many as suit the bodies */

    /* Found; starts as zeros. */
    double user, system; /* summed over the samples */
    size_t ungated;      /* samples */
    const char *why_ungated;
} sampler_candidate;

typedef struct {
    sampler_candidate *candidates; /* one per series */
    bool singly;                   /* there is a gap between any two calls */
    bool in_graphs;                /* a sample's calls are replayed as one graph */
    int64_t warmup;                /* calls; negative for as many as suit the body */
    bool counts;                   /* counters follow, so even one sample is not the last call */
    bool may_share;                /* another process may use the GPU meanwhile */
    double duty;                   /* the share of the time that samples may keep the device busy */
    double max_time;
    size_t min_rounds;     /* taken even after max_time */
    size_t max_rounds;     /* whose time is the max_time, if that is shorter; 0 for no such bound */
    stopping_rule samples; /* the caller sets its rule, all but the ticks */

    /* Found. */
    sensors sensed;
    bool shared;
} sampler;

status sampler_run(sampler *self, timer *on);
void sampler_free(sampler *self);
