/* Other code, such as a library behind a C module, working on gpulua's streams and memory. */
#pragma once

#include "core/memory/buffer.h"

/* Before a stream's native handle, or a buffer's address, is given out. */
status foreign_expose_stream(stream *self);
status foreign_expose_memory(buffer *self);

typedef struct {
    context *owner;
    dispatcher *outer;
} foreign_call;

/* Brackets a call, during which the context stays current. It may queue work on any stream whose handle this thread has
   been given. On the host device it has none, so it waits for the context. After a failure there is no foreign_leave.
 */
status foreign_enter(foreign_call *call, context *owner);
status foreign_leave(foreign_call *call);
