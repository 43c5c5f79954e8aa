/* The order among some of a plan's nodes, with no edge that others imply: its transitive reduction. */
#pragma once

#include "core/plan.h"

enum { REDUCTION_MAX_EDGES = 4000000 };

typedef struct {
    uint32_t (*edges)[2]; /* from and to, as indices into `shown`; the caller frees them, after a failure too */
    size_t count;
} reduction;

/* Finds the edges among the nodes in `shown`, which must be in ascending order. */
status reduction_of(const plan *source, const plan_id *shown, size_t count, reduction *found);
