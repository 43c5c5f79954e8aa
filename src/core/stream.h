/* Streams and events. A stream holds itself and the objects that its queued work uses, until that work is seen done. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "backend/backend.h"
#include "core/use_set.h"

struct context;

typedef struct stream {
    object base;
    void *native;
    int priority;
    bool blocking;
    _Atomic(struct capture *) captured_by; /* see stream_capture.h; set from NULL only under the lock */
    _Atomic(pthread_t) capturing_thread;
    atomic_int queries;   /* polls and waits in the back end, which must end before capture mode begins */
    pthread_mutex_t lock; /* guards the next five */
    use_set held;
    uint64_t submitted;
    bool busy;
    use_set fenced; /* what the work before the fence uses */
    void *fence;
    LIST_ENTRY(stream) among_busy;
} stream;

typedef struct {
    object base;
    void *native;
    /* An event that was recorded in a capture has no `native`, but that capture's serial and a node of its plan. */
    uint64_t capture;
    uint32_t node;
} stream_event;

extern const object_class stream_class, stream_event_class;

status stream_new(struct context *owner, int priority, stream **made);
/* Makes a stream that waits for CUDA's null stream and is waited for by it, as one from cudaStreamCreate is. */
status stream_new_blocking(struct context *owner, int priority, stream **made);
/* Opens the back end's stream for a struct that exists already, such as a context's default stream. */
status stream_open(stream *self, int priority);

/* Queues work that uses `count` objects, or records it inside a capture. */
status stream_submit(stream *self, backend_work work, object *const *used, size_t count);
/* Bracket the queueing of any other operation, outside a capture. If stream_begin fails, stream_end is not called. */
status stream_begin(stream *self, object *const *used, size_t count);
status stream_end(stream *self, status outcome); /* returns `outcome` */

/* Waits until the stream is not in capture mode, then increments `queries`. The caller decrements it when done. */
status stream_begin_query(stream *self);
/* Marks the stream busy, and as a part of this thread's body, since other code may queue on it. Not in a capture. */
status stream_expect_foreign(stream *self);

status stream_sync(stream *self);
/* Waits like stream_sync, but performs no queued release. The caller has a use of the stream, which may be closed. */
status stream_finish(stream *self);
status stream_done(stream *self, bool *done);
/* Waits for every stream of a context, or of all contexts for NULL. Closed streams count. */
status stream_sync_all(const struct context *owner);
/* Whether no stream has work left to wait for. */
bool stream_all_done(void);
bool stream_all_done_in(const struct context *owner);
/* Releases what finished work was holding, without waiting. Does nothing inside a body. */
void stream_collect(void);
/* Calls stream_collect once in many calls. It is called for each new object. */
void stream_collect_periodically(void);

status stream_record(stream *self, stream_event **made);
/* Records an event like stream_record, but performs no queued release. Not in a capture. */
status stream_mark(stream *self, stream_event **made);
status stream_wait(stream *self, stream_event *event);
/* Delays later work until `other` has finished what it has now. `other` may be closed, but must have a use. */
status stream_join(stream *self, stream *other);
/* Queues a gate, which delays later work until it is opened, for at most `limit` seconds. */
status stream_gate(stream *self, double limit, volatile gate_signals **signals);
status stream_event_sync(stream_event *self);
status stream_event_done(stream_event *self, bool *done);
/* Waits for both events, and gives the time between them. */
status stream_event_elapsed(stream_event *from, stream_event *to, double *seconds);
