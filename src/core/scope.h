/* A body in progress. While one runs, "no stream" means its stream, other streams that it uses are forked from that
   one and joined to it, and no release is performed. The workers of a parallel_for share their caller's. */
#pragma once

#include "core/device.h"
#include "core/stream.h"

typedef struct {
    stream *own;          /* the default stream of its context */
    stream_event *origin; /* where other streams fork */
    door_gate *gate;      /* or NULL */
    pthread_mutex_t lock; /* guards `forked` */
    keep forked;
    atomic_size_t operations;  /* queued in its own context */
    _Atomic(device *) strayed; /* where it queued work in another context, if it did */
} scope;

/* This thread's, or NULL. */
extern _Thread_local scope *scope_current;

/* Makes `self`, which may be NULL, this thread's, and returns the one before. */
scope *scope_switch(scope *self);

/* The caller keeps `origin`, an event of `own`, until scope_end, which must follow. */
void scope_begin(scope *self, stream *own, stream_event *origin, door_gate *gate);
/* Joins what was forked, unless `outcome`, which it returns, is a failure. */
status scope_end(scope *self, status outcome);

/* For stream_begin: work is about to be queued on that stream. */
status scope_admit(scope *self, stream *used);
