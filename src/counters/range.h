/* Counts GPU events over all the work of a context, which the caller replays for each pass. The hardware serves one
   range at a time: one that is not counting gives it up when another starts. */
#pragma once

#include "core/context.h"
#include "cupti/range_profiler.h"

typedef struct range range;

/* The context must outlive the range. */
status range_open(context *owner, const memory_strings *names, range **made);
size_t range_passes(const range *self);
status range_start_pass(range *self, bool first);
/* Writes `values` once the last pass is in. */
status range_stop_pass(range *self, bool *finished, double *values);
/* Gives up a count that is under way. */
void range_abort(range *self);
void range_close(range *self);
