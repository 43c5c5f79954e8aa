/* A body that is being measured, and how one call of it is run. */
#pragma once

#include "core/graph/graph.h"
#include "measure/footprint.h"

typedef enum { SUBJECT_NULL_UNKNOWN, SUBJECT_NULL_UNUSED, SUBJECT_NULL_USED } subject_null_stream;

typedef struct {
    scope_body body, reset;
    bool steady;   /* its buffers are never to be restored */
    uint64_t seed; /* of the seeds that each call of the body, or of the reset, draws */

    /* The rest starts as zeros. */
    graph *replay;            /* if there is one, it stands for the calls of a sample */
    footprint memory;         /* which has no `inputs` unless it is being watched */
    const snapshot *restored; /* what is put back before each call, or NULL */

    /* What earlier calls showed. */
    size_t calls;
    double first_seconds;              /* 0 unless the first call was timed by itself */
    size_t operations, forks, kernels; /* per call; kernels only with their timer */
    kernel_run longest;                /* likewise */
    size_t behind_gate;                /* per call, with the waits and events that order its work */
    double host_seconds;               /* per call */
    bool foreign;                      /* in any call, other code had one of the context's streams */
    subject_null_stream null_stream;
    bool null_stream_outlasts; /* its work there takes longer than that on its own streams */
    int expiries;              /* of the gate, in a row */
} subject;

/* What a timer read for some calls of a subject. */
typedef struct {
    double seconds;
    double user, system; /* with the wall timer */
    const char *ungated; /* with the events timer: why the gate opened before all work was queued, or NULL */
    bool incomplete;     /* with the events timer: the events missed some of the body's work */
} subject_sample;

/* Whether it is gpulua's to restore its buffers. */
static inline bool subject_is_automatic(const subject *self)
{
    return !self->reset.call && !self->steady;
}

/* Whether a sample runs code of the script's on a GPU, which may queue work where gpulua does not see it. */
bool subject_may_queue_unseen(const subject *self, const context *on);
/* From now on, whatever it or its reset may write is first saved in `inputs`. */
status subject_watch(subject *self, context *on, inputs_state *inputs);
/* Queues that many calls, or the replay, on the default stream. `origin` is an event there, and `gate` may be NULL. */
status subject_queue(subject *self, context *on, size_t calls, stream_event *origin, dispatch_gate *gate);
/* Runs one call of the body to its end, with no gate, and gives the time between events around it. */
status subject_run(subject *self, context *on, double *seconds);
/* Runs the reset to its end, or restores. */
status subject_reset(subject *self, context *on);
/* Records that many calls as its replay, and runs that once, which puts it on the device. */
status subject_capture(subject *self, context *on, size_t calls);
void subject_free(subject *self);
