/* A stream in the driver's capture mode, which records what other code queues on it. No substitute stream would do,
   since a library may have been given this one's handle long before. Meanwhile other threads wait to use it. */
#pragma once

#include "core/stream.h"

typedef struct {
    object base;
    backend_foreign work;
} stream_capture_work;

/* Starts capture mode, until stream_capture_end. Gives STATUS_PENDING if another capture has the stream. */
status stream_capture_begin(stream *self, struct capture *to);
/* Gives a handle on the work that was queued since the last call. `*made` is left alone if there is none. */
status stream_capture_collect(stream *self, stream_capture_work **made);
/* Drops the work that was not collected. The stream returns to the capture `from`, or leaves capture mode for NULL. */
void stream_capture_end(stream *self, struct capture *from);

/* Sleeps briefly for a captured stream. Fails if this thread is inside that capture, which could then never end. */
status stream_capture_wait(const stream *self);
