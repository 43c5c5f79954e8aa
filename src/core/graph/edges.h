/* Turns a plan into a graph, in which each node lists all that it waits for. A join stays, as an empty node, only where
   that saves edges, as between many writers and many readers. */
#pragma once

#include "core/plan.h"

/* The caller frees the graph, whose nodes point to the plan's work. */
backend_graph edges_of(const plan *source);
