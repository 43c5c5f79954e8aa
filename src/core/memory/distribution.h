/* Prepares a distribution of buffer:random for one scalar type. Each function fails for parameters that the type cannot
   hold or that leave nothing to draw. A `min` or a `max` is the bits of a whole number, sign-extended to 64. */
#pragma once

#include "core/memory/type.h"

typedef struct {
    uint64_t min, max;
} distribution_range;

/* Returns the range in which the type holds every whole number. */
distribution_range distribution_whole_numbers(scalar code);

status distribution_of_integers(scalar code, distribution_range range, distribution *made);
status distribution_of_floats(scalar code, double min, double max, distribution *made);
status distribution_of_normal(scalar code, double mean, double stddev, distribution *made);
status distribution_of_zipf(scalar code, distribution_range range, double exponent, distribution *made);
status distribution_of_permutation(scalar code, size_t count, distribution *made);
