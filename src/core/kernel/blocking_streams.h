/* The streams on which one host function works. gpulua's streams do not wait for CUDA's null stream, but C++ code
   counts on that: it calls cudaMemcpy after a launch on its stream, say. So in place of each stream the function gets a
   blocking one, which is ordered with the script's by events. A function with no stream parameter has the null
   stream. So has any in a green context, where the driver makes no stream a blocking one. */
#pragma once

#include "core/context.h"

typedef struct blocking_stream {
    struct blocking_stream *next;
    stream *given; /* the script's, with a reference */
    stream *used;  /* with a handle, unless it is the null stream */
    void *fence;   /* guarded by the lock of `given` */
} blocking_stream;

/* All zeros on the host device. */
typedef struct {
    context *owner;
    stream *first; /* the one for the context's default stream, with a reference */
    pthread_mutex_t lock;
    blocking_stream *all;
} blocking_streams;

/* With `own`, each stream gets a new blocking one, and otherwise all have the null stream. */
status blocking_streams_open(blocking_streams *self, context *owner, bool own);
void blocking_streams_close(blocking_streams *self);
/* Follows blocking_streams_close. Until then `first` is a closed stream, which a measurement can still ask. */
void blocking_streams_free(blocking_streams *self);

/* Finds or makes the pair for a stream, of which the caller has a use. It is valid while that use lasts. */
status blocking_streams_find(blocking_streams *self, stream *given, blocking_stream **found);
/* The first makes `used` wait for what `given` has so far, and the second the reverse. `given` must be locked. */
status blocking_streams_fork(blocking_stream *pair);
status blocking_streams_join(blocking_stream *pair);
