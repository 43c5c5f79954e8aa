#include "measure/statistics/stats.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double log_factorial(size_t n)
{
    int sign;
    return lgamma_r((double)n + 1, &sign);
}

/* Returns the greatest k for which the chance that fewer than k samples fall below the true median is at most `tail`.
   That number of samples is binomial. */
static size_t rank_for(size_t count, double tail)
{
    double n = (double)count, chance = 0;
    size_t k = (size_t)fmax(0, n / 2 - 5 * sqrt(n)); /* terms beyond ten standard deviations add nothing */
    for (;; k++) {
        chance += exp(log_factorial(count) - log_factorial(k) - log_factorial(count - k) - n * M_LN2);
        if (chance > tail)
            return k;
    }
}

stats stats_of(double *values, size_t count, double risk)
{
    qsort(values, count, sizeof *values, ascending);
    size_t rank = rank_for(count, risk / 2), tenth = count / 10;
    stats found = {
        .median = (values[(count - 1) / 2] + values[count / 2]) / 2,
        .low = rank ? values[rank - 1] : NAN,
        .high = rank ? values[count - rank] : NAN,
        .min = values[0],
        .max = values[count - 1],
    };
    found.noise = (values[count - 1 - tenth] - values[tenth]) / found.median;
    double excess = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        excess += values[i] - found.min;
    found.mean = found.min + excess / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - found.mean) * (values[i] - found.mean);
    found.stddev = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
    return found;
}
