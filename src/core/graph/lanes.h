/* Puts a graph's nodes in lanes, each of which runs in order. */
#pragma once

#include "backend/backend.h"

typedef struct {
    backend_graph
        graph; /* breadth first. A node waits for the one before it in its lane, and for at most one per lane */
    uint16_t *lane_of;
    size_t count;
} lanes;

/* A node goes in a lane whose end it is known to follow, or in a new one. Only when there are `most` can it gain an
   order that it did not have. */
lanes lanes_of(const backend_graph *source, size_t max_lanes);
void lanes_free(lanes *self);
