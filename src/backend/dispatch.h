/* The one entry to a back end. Dispatch makes the context current, refuses to start blocking work after Ctrl-C, opens
   a measurement's gate before anything can wait behind it, and remembers that a context has faulted. */
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"

typedef struct {
    const backend *backend;
    void *context;         /* NULL for operations on a device */
    _Atomic(char *) fault; /* why the context is lost, once it is */
} dispatcher;

/* Counter sessions and tracing call CUPTI and not the back end, but they need the same checks around each call. */
#define DISPATCH_OPERATIONS(X) \
    BACKEND_OPERATIONS(X) \
    X(counters_start, BLOCKING) \
    X(counters_stop, QUICK) \
    X(counters_close, RELEASE) \
    X(trace_start, BLOCKING) \
    X(trace_flush, BLOCKING) \
    X(trace_stop, RELEASE)

typedef enum {
#define X(name, ...) DISPATCH_##name,
    DISPATCH_OPERATIONS(X)
#undef X
} dispatch_operation;

status dispatch_enter(dispatcher *self, dispatch_operation operation);
status dispatch_leave(dispatcher *self, status outcome);
/* Why this process can no longer use CUDA, or NULL. */
const char *dispatch_first_fault(void);

#define DISPATCH_AROUND(self, name, call) \
    __extension__({ \
        status entered = dispatch_enter(self, DISPATCH_##name); \
        entered == STATUS_OK ? dispatch_leave(self, call) : entered; \
    })
#define DISPATCH(self, name, ...) DISPATCH_AROUND(self, name, (self)->backend->name((self)->context, ##__VA_ARGS__))

/* The one wait: repeats DISPATCH_stream_finish or DISPATCH_event_finish until it is done, or until Ctrl-C. */
status dispatch_wait(dispatcher *self, dispatch_operation finish, void *target);

/* How many operations may be queued behind a gate. The driver's queue holds about twice that, and then waits. */
enum { DISPATCH_GATE_CAPACITY = 512 };

typedef struct {
    volatile gate_signals *signals;
    atomic_int queued;
    _Atomic(const char *) opened_by; /* the operation that opened it early, "capacity", or NULL */
} dispatch_gate;

/* Counts the bodies that are running on any thread. While there is none, a launch can skip its thread-local state,
   which the driver's last call has usually pushed out of the CPU's cache. */
void dispatch_count_bodies(int change);
bool dispatch_any_body(void);
/* Sets the closed gate that this thread's work is queued behind, or NULL. An operation that could wait opens it
   first. */
void dispatch_set_gate(dispatch_gate *gate);
void dispatch_open_gate(dispatch_gate *gate, const char *why);

/* Makes that context current on this thread again after every operation, for a library that relies on it. Returns the
   one that was held before. Either may be NULL. A held context counts as a running body. */
dispatcher *dispatch_hold_context(dispatcher *self);
