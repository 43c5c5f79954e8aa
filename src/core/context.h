#pragma once

#include "core/device.h"
#include "core/stream.h"

typedef struct context {
    object base;
    device *device;
    dispatcher dispatcher;
    bool primary;
    stream default_stream; /* a part of the context: it cannot be closed by itself */
    stream null_stream;    /* likewise; CUDA's legacy default stream, which waits for per-thread ones. GPU only */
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

/* Both give the caller a handle. context_primary opens a new primary context if the last one was closed. */
status context_new(device *on, context **made);
status context_primary(device *on, context **found);

/* Performs queued releases, then calls object_new for a child of the context. object_built must follow. */
status context_new_child(context *self, size_t size, const object_class *class, void *made);

status context_sync(context *self);
/* Waits for the work that other code has queued on any stream of a GPU context, of which the caller has a use.
   `unseen_seconds`, which may be NULL, gets how long the wait went on after the null stream had finished. */
status context_sync_foreign(context *self, double *unseen_seconds);
/* Waits for every open context, except those whose fault has already been reported. */
status context_sync_all(void);
bool context_any_on_gpu(void);
status context_free_memory(context *self, size_t *bytes);
/* Closes the context and its children, and waits for its work. If that faults, it fails but is closed all the same. */
status context_close(context *self);
void context_close_all(void);
