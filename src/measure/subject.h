/* A body that is being measured, and how one call of it is run. */
#pragma once

#include "core/graph/graph.h"
#include "measure/footprint.h"
#include "profile/kernel_log.h"

typedef enum { SUBJECT_NULL_UNKNOWN, SUBJECT_NULL_UNUSED, SUBJECT_NULL_USED } subject_null_stream;

/* How a subject is sampled when the kernel timer was asked for. See tracing_cost.h. */
typedef enum {
    SUBJECT_TRACED,
    SUBJECT_UNTRACED,  /* by events instead */
    SUBJECT_UNCHECKED, /* traced, at a cost that could not be found, since others keep CUPTI tracing */
} subject_tracing;

typedef struct {
    scope_body body, reset;
    bool steady;   /* its buffers are never to be restored */
    uint64_t seed; /* each sample, and each reset, draws its random seeds anew from this */

    /* The rest starts as zeros. */
    graph *replay;            /* if there is one, it stands for the calls of a sample */
    footprint memory;         /* has no `inputs` until subject_watch */
    const snapshot *restored; /* what is put back before each call, or NULL */
    kernel_log *log;          /* gets the launches of a sample of the kernel timer on a GPU, or is NULL */

    /* What earlier calls showed. */
    size_t calls;
    double first_seconds;              /* 0 unless the first call was timed by itself */
    size_t operations, forks, kernels; /* per call; `kernels` only with the kernel timer */
    uint64_t blocks;                   /* of those kernels */
    size_t behind_gate;                /* operations per call, with the waits and events among them */
    double host_seconds;               /* per call */
    bool foreign;                      /* in any call, other code had one of the context's streams */
    bool was_parallel;                 /* in any call, a parallel_for has queued its work */
    bool blocking;                     /* it has called a host function, whose work the null stream waits for */
    subject_tracing tracing;
    subject_null_stream null_stream;
    bool null_stream_outlasts; /* its null-stream work outlasts that on its own streams */
    bool waits;                /* it is a host function, whose last call did what opens a gate */
    int expiries;              /* how many gates in a row have reached their time limit */
} subject;

/* What a timer read for some calls of a subject. */
typedef struct {
    double seconds;
    double user, system; /* with the wall timer */
    const char *ungated; /* with the events timer: why the gate opened before all work was queued, or NULL */
    bool incomplete;     /* with the events timer: the events missed some of the body's work */
    bool could_be_gated; /* with the events timer: it had no gate, though one would have held */
} subject_sample;

/* Whether gpulua may restore the subject's buffers, which it does not with a reset or with `steady`. */
static inline bool subject_is_automatic(const subject *self)
{
    return !self->reset.call && !self->steady;
}

/* Whether a sample runs code of the script's on a GPU, which may queue work where gpulua does not see it. */
bool subject_may_queue_unseen(const subject *self, const context *on);
/* Whether a sample calls a host function. */
bool subject_calls_host(const subject *self);
/* Returns the stream on which samples are queued and timed. Before each, the default stream has finished. */
stream *subject_stream(const subject *self, context *on);
/* From now on, whatever the body or its reset may write is first saved in `inputs`. */
status subject_watch(subject *self, context *on, inputs_state *inputs);
/* Queues that many calls, or the replay, on the subject's stream. `origin` is an event there, and `gate` may be NULL.
 */
status subject_queue(subject *self, context *on, size_t calls, stream_event *origin, dispatch_gate *gate);
/* Runs one call of the body to its end, with no gate, and gives the time between events around it. */
status subject_run(subject *self, context *on, double *seconds);
/* Runs the reset to its end. Without one, it restores the buffers if `restored` is set. */
status subject_reset(subject *self, context *on);
/* Captures that many calls as the subject's replay, and runs that graph once, which uploads it to the device. */
status subject_capture(subject *self, context *on, size_t calls);
void subject_free(subject *self);
