/* Buffers over existing memory. Its owner and its end are checked wherever gpulua or the driver knows them. */
#pragma once

#include "core/memory/buffer.h"

/* Makes a buffer at the address, which holds the memory only if that is another buffer's. The request's kind is used
   when the back end cannot tell the kind. On a GPU, any kind but BACKEND_PAGEABLE then fails. */
status wrap_address(context *owner, void *address, const buffer_request *request, buffer **made);
/* Like wrap_address, at the start of another buffer. */
status wrap_buffer(context *owner, buffer *over, const buffer_request *request, buffer **made);
