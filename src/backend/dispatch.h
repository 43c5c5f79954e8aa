/* The one way into a back end. The door binds the context to the thread, refuses to start blocking work after Ctrl-C,
   opens a measurement's gate before anything can wait behind it, injects failures for tests and remembers a lost
   context. */
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"

typedef struct {
    const backend *backend;
    void *context;         /* NULL for operations on a device */
    _Atomic(char *) fault; /* why the context is lost, once it is */
} door;

/* Counter sessions and tracing act on a context through CUPTI, not through the table, and still pass the door. */
#define DOOR_OPERATIONS(X) \
    BACKEND_OPERATIONS(X) \
    X(counters_start, BLOCKING) \
    X(counters_stop, QUICK) \
    X(counters_close, RELEASE) \
    X(trace_start, BLOCKING) \
    X(trace_flush, BLOCKING) \
    X(trace_stop, RELEASE)

typedef enum {
#define X(name, ...) DOOR_##name,
    DOOR_OPERATIONS(X)
#undef X
        DOOR_COUNT
} door_operation;

status door_enter(door *way, door_operation operation);
status door_leave(door *way, status outcome);
/* Why this process can no longer use CUDA, or NULL. */
const char *door_first_fault(void);

#define DOOR_AROUND(way, name, call) \
    __extension__({ \
        status entered = door_enter(way, DOOR_##name); \
        entered == STATUS_OK ? door_leave(way, call) : entered; \
    })
#define DOOR(way, name, ...) DOOR_AROUND(way, name, (way)->backend->name((way)->context, ##__VA_ARGS__))

/* The one wait: repeats DOOR_stream_finish or DOOR_event_finish until it is done, or until Ctrl-C. */
status door_wait(door *way, door_operation finish, void *target);

/* How many operations may be queued behind a gate. The driver's queue holds about twice that, and then waits. */
enum { DOOR_GATE_CAPACITY = 512 };

typedef struct {
    volatile gate_signals *signals;
    atomic_int queued;
    _Atomic(const char *) opened_by; /* the operation that opened it early, "capacity", or NULL */
} door_gate;

/* Counts the bodies that are running on any thread. A launch asks this before it reads thread-local state, which the
   driver has pushed out of the cache by then. */
void door_count_bodies(int change);
bool door_any_body(void);
/* Names the closed gate that this thread's body must not get stuck behind, or NULL. */
void door_attend(door_gate *gate);
void door_open_gate(door_gate *gate, const char *why);

/* Keeps that context current on this thread, whichever others it uses meanwhile, and returns the one before. Either may
   be NULL. It counts as a body. */
door *door_stay(door *way);

/* Makes one operation fail: "alloc" is the first allocation, "alloc:3" the third. A RELEASE is only counted. Call
   these two while no worker runs. */
status door_inject(const char *plan);
/* Ends the injection, and tells whether its call came. */
bool door_withdraw(void);
/* NULL for an operation that the back end lacks. */
const char *door_name(door_operation operation, const backend *of, bool *can_fail);
