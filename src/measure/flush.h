/* Empties a device's L2 cache of a body's data. */
#pragma once

#include "core/memory/buffer.h"

/* A cold cache is full of dirty lines, a clean one of lines that were only read, and a warm one is left alone. */
typedef enum { FLUSH_COLD, FLUSH_CLEAN, FLUSH_WARM } flush_state;

/* Starts as zeros. */
typedef struct {
    buffer *filler;
} flush;

status flush_queue(flush *self, stream *on, flush_state wanted);
void flush_free(flush *self);
