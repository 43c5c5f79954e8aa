/* A plan as a graph, in which each node lists all that it waits for. A join stays only where it saves edges, as
   between many writers and many readers. */
#pragma once

#include "core/plan.h"

/* The caller frees the graph. Its work is the plan's own. */
backend_graph edges_of(const plan *source);
