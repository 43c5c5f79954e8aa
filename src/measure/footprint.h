/* Finds the memory that a body uses, and saves whatever it may write before its work is queued. That is the buffers
   among its arguments, less those behind pointers to const; the buffers that those point to; its modules' variables;
   and buffers whose address the script has read, where a library or an integer argument may lead to them. Memory that
   the body allocates is left out. */
#pragma once

#include "core/scope.h"
#include "measure/inputs.h"

/* Starts as zeros. */
typedef struct {
    scope_observer observer; /* for the scope of a function, whose work is not known ahead */
    inputs_state *inputs;    /* NULL until footprint_start */
    intervals used;
    use_set followed;          /* objects whose memory is all in `used` */
    uint64_t pointees_version; /* buffer_pointees_version when they were followed */
    bool calls_library, launches_children;
} footprint;

/* From now on, what the body may write is saved in `inputs`. */
void footprint_start(footprint *self, inputs_state *inputs);
/* Adds the memory of a bound launch, a graph or a flow. */
status footprint_add(footprint *self, object *body);
void footprint_free(footprint *self);
