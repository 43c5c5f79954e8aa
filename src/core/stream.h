/* Streams and events. A stream keeps what its queued work uses, itself included, until that is seen done. */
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
    _Atomic(struct capture *) captured_by; /* see loan.h; it is set from NULL only under the lock */
    _Atomic(pthread_t) capturing_thread;
    atomic_int queries;   /* threads that are asking the back end about it, which a loan waits for */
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
    /* One that was recorded in a capture has these in its place. */
    uint64_t capture;
    uint32_t node;
} stream_event;

extern const object_class stream_class, stream_event_class;

status stream_new(struct context *owner, int priority, stream **made);
/* Makes the resource of a stream whose object exists. */
status stream_open(stream *self, int priority);

/* Queues work that uses `count` objects, or records it inside a capture. */
status stream_submit(stream *self, backend_work work, object *const *used, size_t count);
/* Brackets the queueing of any other operation, outside a capture. After a failure there is no stream_end. */
status stream_begin(stream *self, object *const *used, size_t count);
status stream_end(stream *self, status outcome); /* returns `outcome` */

/* Waits until it is not lent, and counts a visitor, which the caller takes off again. */
status stream_begin_query(stream *self);
/* Other code may be queueing work here, which a body must include and a wait must know of. Outside a capture. */
status stream_expect_foreign(stream *self);

status stream_sync(stream *self);
/* Waits, and releases nothing. The caller has a use of the stream, which may be closed. */
status stream_finish(stream *self);
status stream_done(stream *self, bool *done);
/* Waits for every stream of a context, or of all contexts for NULL. Closed streams count. */
status stream_sync_all(const struct context *owner);
/* Whether no stream has work left to wait for. */
bool stream_all_done(void);
/* Releases whatever finished work was keeping, without waiting. */
void stream_collect(void);
/* For each object that is made: the same, once in many calls. */
void stream_collect_periodically(void);

status stream_record(stream *self, stream_event **made);
/* The same, but it never releases garbage. */
status stream_mark(stream *self, stream_event **made);
status stream_wait(stream *self, stream_event *event);
/* Holds later work until `other` has finished what it has now. The caller has a use of `other`, which may be closed. */
status stream_join(stream *self, stream *other);
/* Holds later work until the gate is opened, for at most `limit` seconds. */
status stream_gate(stream *self, double limit, volatile gate_signals **signals);
status stream_event_sync(stream_event *self);
status stream_event_done(stream_event *self, bool *done);
/* Waits for both. */
status stream_event_elapsed(stream_event *from, stream_event *to, double *seconds);
