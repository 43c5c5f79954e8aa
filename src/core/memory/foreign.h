/* Other code, such as a library behind a C module, working on gpulua's streams and memory. */
#pragma once

#include "core/memory/buffer.h"

/* Call these before giving out a stream's native handle, or a buffer's address. */
status foreign_expose_stream(stream *self);
status foreign_expose_memory(buffer *self);

typedef struct {
    context *owner;
    dispatcher *outer;
} foreign_call;

/* Bracket a call of other code, during which the context stays current. That code may queue work on any stream whose
   handle this thread has been given. The host device has no handles, so there foreign_enter waits for the context. If
   foreign_enter fails, foreign_leave is not called. */
status foreign_enter(foreign_call *call, context *owner);
status foreign_leave(foreign_call *call);
