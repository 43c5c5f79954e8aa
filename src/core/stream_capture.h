/* A stream that is lent to a capture records what other code queues on it. That must be the very stream, since a
   library may have been given its handle long before. Meanwhile other threads wait to use it. */
#pragma once

#include "core/stream.h"

typedef struct {
    object base;
    backend_foreign work;
} stream_capture_work;

/* STATUS_PENDING if it is lent already. stream_capture_end follows a success. */
status stream_capture_begin(stream *self, struct capture *to);
/* What has been queued since the last time, with a handle on it; `*made` is left alone if nothing has. */
status stream_capture_collect(stream *self, stream_capture_work **made);
/* Drops what was not collected. The stream goes back to the capture that it was taken from, or to none. */
void stream_capture_end(stream *self, struct capture *from);

/* A short wait for a stream that is lent. It fails where the loan could not end before this thread goes on. */
status stream_capture_wait(const stream *self);
