/* Statistics of a list of samples. */
#pragma once

#include <stddef.h>

typedef struct {
    double median;
    double low, high; /* the median's confidence interval; NaN with too few samples */
    double min, max, mean;
    double stddev; /* NaN for one sample */
    double noise;  /* the range of the middle 80%, over the median */
} stats;

/* Sorts `values`, of which there is at least one. The interval lies between two of them, and holds the median of any
   distribution that they were independently drawn from, except in at most the share `risk` of cases. */
stats stats_of(double *values, size_t count, double risk);
