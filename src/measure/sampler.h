/* A whole measurement of one or more candidates: warm-up, then interleaved samples until there are enough.
   It samples again if another process has disturbed it, if a body turns out to need its buffers restored, or
   if the kernel timer has slowed one. */
#pragma once

#include "measure/sensors.h"
#include "measure/statistics/stopping_rule.h"
#include "measure/timer.h"

enum { SAMPLER_MAX_BATCH = 1000000 };

typedef struct {
    double joules, low, high; /* per call, and its 95% interval */
    double power;
} sampler_energy;

typedef struct {
    subject subject;
    size_t batch; /* calls per sample; if 0 for all candidates, the sampler chooses */

    /* Results; they start as zeros. */
    double user, system; /* summed over the samples */
    size_t ungated;      /* how many samples' gates opened early */
    const char *why_ungated;
    sampler_energy energy; /* from energy_measure */
} sampler_candidate;

typedef struct {
    sampler_candidate *candidates; /* one per series */
    bool singly;                   /* each sample is one call, not a batch */
    bool in_graphs;                /* a sample's calls are replayed as one graph */
    int64_t warmup;                /* calls; negative for the default time */
    bool counts;                   /* counters follow, so even one sample is not the last call */
    bool wants_energy;             /* energy_measure follows */
    bool may_share;                /* another process may use the GPU meanwhile */
    double duty;                   /* the share of the time that samples may keep the device busy */
    double max_time;
    size_t min_rounds;     /* taken even after max_time */
    size_t max_rounds;     /* stops sampling as max_time does; 0 for no limit */
    stopping_rule samples; /* the caller sets its series, wanted and precision */

    /* Results. */
    sensors sensed;
    bool shared;
    int64_t sm_count; /* the multiprocessors that the samples ran on */
} sampler;

status sampler_run(sampler *self, timer *on);
void sampler_free(sampler *self);
