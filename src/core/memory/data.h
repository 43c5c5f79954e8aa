/* Operations on the contents of buffers. With a stream, an operation is queued there. With NULL, it waits for the
   buffers' contexts and has finished when it returns; but inside a body, NULL is the body's stream. Ranges are in bytes
   and must lie inside the buffer's allocation. */
#pragma once

#include "core/memory/buffer.h"

/* `element` is one value of the buffer's type. */
status data_fill(buffer *self, const void *element, stream *on);
/* `drawn_from` is zeroed for the default, or comes from distribution.h for the buffer's scalar type. */
status data_random(buffer *self, uint64_t seed, const distribution *drawn_from, stream *on);
status data_prefetch(buffer *self, const device *to, stream *on);
/* Reads a buffer of u64, only for the effect on caches. `on` must not be NULL. */
status data_touch(buffer *self, stream *on);
/* The buffers must have the same size. */
status data_copy(buffer *to, buffer *from, stream *on);
/* `bytes` may be reused on return. */
status data_write(buffer *self, size_t offset, const void *bytes, size_t size, stream *on);

/* The elements of a buffer, or elements in the caller's own memory. */
typedef struct {
    buffer *buffer; /* or NULL */
    type *type;
    char *address;
    bool matches_nan; /* as a reference, its NaNs equal those with the same bits */
    bool repeated;    /* there is one element, which stands for any number of them */
} data_elements;

data_elements data_elements_of(buffer *self);

/* These two always wait for their result. With a stream, they first wait only for that stream's work. */
status data_read(buffer *self, size_t offset, void *bytes, size_t size, stream *on);
/* `b` is the reference that `rtol` scales. It has the length of `a`, and the same type unless both are floating. */
status data_compare(buffer *a, data_elements b, double rtol, double atol, stream *on, elements_verdict *verdict);
