/* Records kernels of a graph, which cannot be stopped half way. Before the program's launch, this runs the graph's
   steps one by one as far as the last kernel to record, and then puts back all memory that they can reach. */
#pragma once

#include "record/graphs.h"

/* `numbers` has, for each step, that of its recording or 0. `ready` is the outcome of waiting for the context. Returns
   whether the last recording was among them. */
bool dry_run_record(const graphs_graph *graph, const uint64_t *numbers, status ready);
