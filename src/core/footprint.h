/* Finds the memory that a body uses, and saves whatever it may write before its work is queued. That is the buffers
   among its arguments, less those behind pointers to const; the buffers that those point to; its modules' variables;
   and the buffers whose address its thread has read. Memory that the body allocates is left out. */
#pragma once

#include "core/module.h"
#include "core/scope.h"
#include "core/snapshot.h"

/* What the bodies of one measurement share, since they may share buffers. */
typedef struct {
    pthread_mutex_t lock; /* guards the snapshot and the footprints, for a body's workers */
    snapshot original;
    uint64_t last_serial; /* later objects were made by a body */
    size_t saves;         /* how often it has had to stop and save */
    stream *own_stream;   /* or NULL. A body that is under way may be holding the default one */
} footprint_inputs;

/* Starts as zeros, apart from `inputs`. */
typedef struct footprint {
    footprint_inputs *inputs;
    intervals used;
    keep followed; /* objects whose memory is all in those */
} footprint;

void footprint_open_inputs(footprint_inputs *inputs);
void footprint_close_inputs(footprint_inputs *inputs);
/* Saves every buffer of the context, so that no call has to stop for one, unless they have more than `most_bytes`. */
status footprint_save_all(footprint_inputs *inputs, const context *owner, size_t most_bytes);

/* Each tells of work that is about to be queued. This is for a bound launch, a graph, a flow, or a buffer to write. */
status footprint_add(footprint *self, object *used);
/* `used` has the kernel, and the buffers and tensor maps among the arguments. */
status footprint_add_launch(footprint *self, const kernel *of, const unsigned char *arguments, object *const *used,
                            size_t count);
/* Either buffer may be NULL. */
status footprint_add_copy(footprint *self, buffer *to, buffer *from);
/* The buffers whose address this thread has read, which a library or a kernel may have been given. */
status footprint_add_exposed(footprint *self, const context *owner);
void footprint_free(footprint *self);

/* That of the body which this thread is running, or NULL. */
static inline footprint *footprint_current(void)
{
    const scope *within = scope_of_work();
    return within ? within->footprint : NULL;
}
