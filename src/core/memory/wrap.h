/* Buffers over memory that is already there, which is checked as far as anyone knows its owner and its end. */
#pragma once

#include "core/memory/buffer.h"

/* It keeps the memory only if that is a buffer's. The request's kind is a guess for when the back end cannot tell; with
   BACKEND_DEVICE a GPU must. */
status wrap_address(context *owner, void *address, const buffer_request *request, buffer **made);
/* The same from where another buffer begins. */
status wrap_buffer(context *owner, buffer *over, const buffer_request *request, buffer **made);
