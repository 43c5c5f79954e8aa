/* A body in progress, measured or captured. While one runs, "no stream" means its stream, other streams that it uses
   are forked from that one and joined to it, and no release is performed. The workers of a parallel_for share their
   caller's. */
#pragma once

#include "core/device.h"
#include "core/stream.h"

/* Queues work. One that is absent has no `call`. */
typedef struct {
    status (*call)(void *data, stream *on);
    void *data;
    object *handle; /* the bound launch, graph or flow; NULL for a function, whose work is not known ahead */
} scope_body;

/* Is told of the memory that a body's work uses, before the work is queued. A failure stops that work. */
typedef struct scope_observer scope_observer;
struct scope_observer {
    /* Each is a buffer or NULL. `written` may also be a bound launch, a graph or a flow. */
    status (*on_access)(scope_observer *self, object *written, object *read);
    /* `used` has the kernel, and the buffers and tensor maps among the arguments. */
    status (*on_launch)(scope_observer *self, const object *kernel, const unsigned char *arguments, object *const *used,
                        size_t count);
    status (*on_library_call)(scope_observer *self);
};

typedef struct scope {
    struct scope *outer;
    struct capture *capture;  /* if set after scope_begin, it takes the work and does the forking and joining */
    bool in_finalizer;        /* whether that capture began in one */
    stream *own;              /* the default stream of its context */
    dispatch_gate *gate;      /* or NULL */
    scope_observer *observer; /* NULL, unless it is set after scope_begin */

    pthread_mutex_t lock; /* guards the next five */
    stream_event *origin; /* where other streams fork, or NULL for wherever `own` then is */
    use_set used;         /* the other streams of this call */
    use_set forked;       /* those of them that wait for the present origin */
    size_t forks;
    bool forks_expected; /* the caller may set this, from an earlier call of the body */

    atomic_int teams;               /* the parallel_for calls that are sharing it */
    atomic_size_t operations;       /* queued in its own context */
    _Atomic(device *) other_device; /* where it queued work in another context, if it did */
    atomic_bool foreign; /* whether other code had a stream of its context, on which it may have queued more */
} scope;

/* This thread's, or NULL. */
extern _Thread_local scope *scope_current;

/* Whether this thread is running a finalizer. The bindings set it. */
extern bool (*scope_finalizing)(void);

/* The one that this thread's work belongs to, or NULL. A finalizer that happens to run in a capture is no part of it.
 */
static inline scope *scope_of_work(void)
{
    scope *within = dispatch_any_body() ? scope_current : NULL;
    return within && within->capture && !within->in_finalizer && scope_finalizing() ? NULL : within;
}

/* Calls a function of the observer of this thread's body, and gives its status. With no observer it gives STATUS_OK. */
#define SCOPE_NOTIFY(event, ...) \
    ({ \
        const scope *notified = scope_of_work(); \
        notified && notified->observer ? notified->observer->event(notified->observer, ##__VA_ARGS__) : STATUS_OK; \
    })

/* Makes `self`, which may be NULL, this thread's, and returns the one before. */
scope *scope_switch(scope *self);

/* `origin` is an event of `own`, or NULL. scope_end must follow. */
void scope_begin(scope *self, stream *own, stream_event *origin, dispatch_gate *gate);
/* Joins, unless `outcome`, which it returns, is a failure. */
status scope_end(scope *self, status outcome);

/* Makes the body's stream wait for what its other streams have so far. */
status scope_join(scope *self);
/* After a join: makes their later work wait for what the body's stream has so far. */
status scope_advance(scope *self);
/* Calls the body that many times. A call begins when all streams of the one before have ended. */
status scope_call(scope *self, scope_body body, size_t calls);

/* That many operations are about to be queued on that stream. */
status scope_before_queue(scope *self, stream *used, size_t operations);
