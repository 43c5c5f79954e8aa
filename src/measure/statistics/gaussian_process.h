/* Picks the points that a search tries next: by expected improvement, under a Gaussian process on the ranks of the
   points that it has tried. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t size;
    const char *powers; /* by position, nonzero for a power of two; NULL if the values have no order */
} gaussian_process_axis;

typedef struct {
    const gaussian_process_axis *axes;
    size_t axis_count;
    const uint32_t *positions; /* on each axis, point after point: first the tried points, and then the candidates */
    const double *ranks;       /* of the tried points, above 0 for the best and below 1 for the worst */
    size_t tried, candidates;
} gaussian_process;

/* Writes the indices, among the candidates, of `count` different ones. Each is picked as though the ones before it had
   scored what the process predicts, which spreads a batch out. There must be enough candidates. */
void gaussian_process_pick(const gaussian_process *self, size_t count, size_t *picked);
