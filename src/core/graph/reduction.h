/* The order among some of a plan's nodes, with no edge that others imply: its transitive reduction. */
#pragma once

#include "core/plan.h"

enum { OUTLINE_MOST_EDGES = 4000000 };

typedef struct {
    uint32_t (*edges)[2]; /* from and to, as places in the list of nodes; the caller frees them, after a failure too */
    size_t count;
} outline;

/* `shown` ascends. */
status outline_of(const plan *source, const plan_id *shown, size_t count, outline *found);
