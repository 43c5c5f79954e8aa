#pragma once

#include "core/device.h"
#include "core/stream.h"

typedef struct context {
    object base;
    device *device;
    dispatcher dispatcher;
    bool primary;
    bool green;            /* it is a share of the primary context's multiprocessors */
    int64_t sm_count;      /* the multiprocessors that it was granted */
    stream default_stream; /* a part of the context: it cannot be closed by itself */
    stream null_stream;    /* likewise; CUDA's legacy default stream, which waits for per-thread ones. GPU only */
    /* While this is above 0, graphs and flows run as plain launches on streams, which CUPTI can patch and count. */
    atomic_int avoids_graphs;
    /* For core/kernel/persisting_l2.h. */
    size_t set_aside;     /* that of the bound launch whose limit is in force, or 0 */
    size_t own_set_aside; /* the limit to go back to after that, in bytes */
} context;

extern const object_class context_class;
extern const char *const context_limit_names[]; /* by backend_limit, then NULL */

static inline context *context_of(const object *child)
{
    return (context *)child->context;
}

static inline dispatcher *context_dispatcher(const object *child)
{
    return &context_of(child)->dispatcher;
}

/* Both give the caller a handle. context_primary opens a new primary context if the last one was closed.
   An `sm_count` above 0 asks for a green context with at least that many multiprocessors. */
status context_new(device *on, int64_t sm_count, context **made);
status context_primary(device *on, context **found);
/* Has CUPTI loaded while the next GPU context opens, which takes about as long. */
void context_expect_counters(void);

/* Performs queued releases, then calls object_new for a child of the context. object_built must follow. */
status context_new_child(context *self, size_t size, const object_class *class, void *made);

status context_sync(context *self);
/* Also waits for the contexts on other GPUs whose work has been given some of its memory. */
status context_sync_memory(context *self);
/* Waits for the work that other code has queued on any stream of a GPU context, of which the caller has a use.
   `unseen_seconds`, which may be NULL, gets how long the wait went on after the null stream had finished. */
status context_sync_foreign(context *self, double *unseen_seconds);
/* Waits for every open context, except those whose fault has already been reported. */
status context_sync_all(void);
bool context_any_on_gpu(void);
status context_free_memory(context *self, size_t *bytes);
/* Waits for the context's work, and sets a limit to at least `bytes`. */
status context_set_limit(context *self, backend_limit which, size_t bytes);
status context_get_limit(context *self, backend_limit which, size_t *bytes);
/* Whether work is running in another context that runs beside this one, and not in turns with it. Only a GPU's green
   contexts and its primary one do that. */
bool context_sibling_busy(context *self);
/* Closes the context and its children, and waits for its work. If that faults, it fails but is closed all the same. */
status context_close(context *self);
void context_close_all(void);
