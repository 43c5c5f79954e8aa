/* Records a body's work in a plan instead of queueing it. Unless a library asks for a stream, none is touched and the
   driver is not in capture mode, so neither an error, a finalizer nor another thread has anything to spoil. */
#pragma once

#include "core/plan.h"
#include "core/scope.h"

typedef struct capture capture;

/* Records that many calls in turn. `into` has no nodes yet, and a failure frees it. */
status capture_body(struct context *owner, scope_body body, size_t calls, plan *into);

/* The rest is for the operations that find their thread inside one. */
static inline capture *capture_current(void)
{
    scope *within = scope_of_work();
    return within ? within->capture : NULL;
}

/* Work that is only captured is not in a profile. */
#define RECORDED_WORK(call, ...) RECORDED_IF(!capture_current(), call, __VA_ARGS__)

/* Fails inside a capture, whose work will not have run. */
status capture_refuse_wait(void);

status capture_add(capture *self, stream *on, backend_work work, object *const *used, size_t count);
/* It also follows the last part that `holder` gave. */
status capture_append(capture *self, stream *on, object *holder, const plan *part);
/* Fills in an event that stands for what the stream has so far. */
status capture_record(capture *self, stream *on, stream_event *event);
status capture_wait(capture *self, stream *on, const stream_event *event);
/* From now on, what other code queues on the stream is recorded too. */
status capture_include_stream(capture *self, stream *on);
/* For memory whose address other code has. */
status capture_hold(capture *self, object *used);
/* Makes all later work wait for all that is there. */
status capture_join_all(capture *self);
