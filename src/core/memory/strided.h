/* Copies between sub-blocks of arrays. */
#pragma once

#include "core/memory/buffer.h"

/* Outermost first, in elements. A buffer of a lower rank than the copy is given more dimensions, of size 1. */
typedef struct {
    buffer *buffer;
    size_t size[COPY_MAX_RANK], origin[COPY_MAX_RANK], step[COPY_MAX_RANK];
} strided_side;

typedef struct {
    strided_side to, from;
    int rank;
    size_t extent[COPY_MAX_RANK];
} strided_request;

/* The buffers must have the same type, and each block must lie inside its buffer. `on` is as in core/memory/data.h. */
status strided_copy(const strided_request *request, stream *on);
