/* A plan in the form that is run: each node lists all that it waits for. A join stays only where it saves edges, as
   between many writers and many readers. */
#pragma once

#include "core/plan.h"

/* The work is the plan's own. */
backend_graph wiring_of(const plan *source);
void wiring_free(backend_graph *wired);
