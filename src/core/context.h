#pragma once

#include "core/device.h"
#include "core/stream.h"

typedef struct context {
    object base;
    device *device;
    dispatcher dispatcher;
    bool primary;
    stream default_stream; /* a part of the context: it cannot be closed by itself */
    stream null_stream;    /* likewise: CUDA's legacy default stream, which waits for per-thread ones. Only on a GPU */
} context;

extern const object_class context_class;

static inline context *context_of(const object *child)
{
    return (context *)child->context;
}

static inline dispatcher *context_dispatcher(const object *child)
{
    return &context_of(child)->dispatcher;
}

/* Both give the caller a handle. A primary context that was closed is made anew. */
status context_new(device *on, context **made);
status context_primary(device *on, context **found);

/* Releases garbage, then starts an object that the context owns. object_built must follow. */
status context_new_child(context *self, size_t size, const object_class *class, void *made);

status context_sync(context *self);
/* Waits for the work that other code has queued in a GPU's context, on any stream. The caller has a use of it.
   `unseen_seconds`, which may be NULL, gets how long that took after the null stream had finished. */
status context_sync_foreign(context *self, double *unseen_seconds);
/* Every open context, except those whose loss has already been reported. */
status context_sync_all(void);
bool context_any_on_gpu(void);
status context_free_memory(context *self, size_t *bytes);
/* Closes what it owns and waits for its work. Fails if that work faults, and is closed all the same. */
status context_close(context *self);
void context_close_all(void);
