/* The program's executable graphs, each as a list of steps in an order in which they could run. */
#pragma once

#include "record/launch_copy.h"

typedef struct {
    CUgraphNode node; /* in the graph that was instantiated, and only for comparing: the program may destroy that */
    enum { GRAPHS_KERNEL, GRAPHS_COPY, GRAPHS_FILL, GRAPHS_OTHER } kind;
    bool disabled;
    launch_copy launch;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    const char *obstacle; /* for GRAPHS_OTHER: what it is. Every later step depends on some such step */
} graphs_step;

typedef struct graphs_graph {
    struct graphs_graph *next;
    CUgraphExec executable;
    graphs_step *steps;
    size_t count;
    char *problem; /* why the steps may not be what it runs, or NULL */
} graphs_graph;

void graphs_note_built(CUgraphExec executable, CUgraph from);
void graphs_note_update(const launch_calls_update *update);
/* Returns NULL for an unknown one. The result is valid while the program launches it. */
const graphs_graph *graphs_find(CUgraphExec executable);
