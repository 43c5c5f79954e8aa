/* Finds the memory that a body uses, and saves whatever it may write before its work is queued. That is the buffers
   among its arguments, less those behind pointers to const; the buffers that those point to; its modules' variables;
   and buffers whose address the script has read, where a library or an integer argument may lead to them. Memory that
   the body allocates is left out. */
#pragma once

#include "core/kernel/module.h"
#include "core/scope.h"
#include "measure/inputs.h"

/* Starts as zeros, apart from `inputs`. */
typedef struct footprint {
    body_inputs *inputs;
    intervals used;
    use_set followed;          /* objects whose memory is all in those */
    uint64_t pointees_version; /* when those were followed */
    bool calls_library;
} footprint;

/* Each tells of work that is about to be queued. This is for a bound launch, a graph, a flow, or a buffer to write. */
status footprint_add(footprint *self, object *used);
/* `used` has the kernel, and the buffers and tensor maps among the arguments. */
status footprint_add_launch(footprint *self, const kernel *of, const unsigned char *arguments, object *const *used,
                            size_t count);
/* Either buffer may be NULL. */
status footprint_add_copy(footprint *self, buffer *to, buffer *from);
/* For a library's call, which may have been given any address that the measuring thread has read. */
status footprint_add_exposed(footprint *self);
void footprint_free(footprint *self);

/* That of the body which this thread is running, or NULL. */
static inline footprint *footprint_current(void)
{
    const scope *within = scope_of_work();
    return within ? within->footprint : NULL;
}
