/* Puts a graph's nodes in lanes, each of which runs in order. */
#pragma once

#include "backend/backend.h"

typedef struct {
    /* Breadth first. A node waits for the one before it in its lane, and for at most one node of each other lane. */
    backend_graph graph;
    uint16_t *lane_of;
    size_t count;
} lanes;

/* Puts each node in a lane whose last node it is known to follow, or else in a new lane. Only when all `max_lanes` are
   in use can a node gain a dependency that it did not have. */
lanes lanes_of(const backend_graph *source, size_t max_lanes);
void lanes_free(lanes *self);
