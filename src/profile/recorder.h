/* Times the calls of each thread, and charges the work on devices to the calls that queued it. Any layer may use it. */
#pragma once

#include "profile/tree.h"

/* Whether a profile is being recorded. It changes only while no worker runs. A function below needs it to be true,
   unless its comment says "at any time". */
extern bool recorder_on;
/* The script's line that this thread is at, or NULL. The bindings set it. */
extern const tree_site *(*recorder_locate)(void);

/* At any time: begins an empty profile, which forked processes share. */
status recorder_prepare(void);
/* At any time: starts recording, with the calling thread as the script's. */
void recorder_start(void);
/* In place of the last two, once the tree is attached: starts recording another program. Its threads each call
   recorder_begin_thread. All work on a GPU becomes an item under its call, or under the first node if that is unknown.
 */
void recorder_start_program(void);
/* Begins the root of the calling thread's calls, which recorder_leave ends. `number` is above 0. */
tree_node *recorder_begin_thread(int number, const char *name);
/* At any time: stops recording, and ends the calls that are under way, also those of a process that has died. */
void recorder_stop(void);

/* The `site` of an object that gpulua made for itself. Calls on it get no entry. */
#define RECORDER_UNLISTED UINT64_MAX

typedef struct {
    operation operation;
    const char *names[2]; /* what it acts on; a copy has its source and its destination */
    int number;           /* a copy's dimensions, or a worker's index */
    const unsigned *grid, *block;
    uint64_t bytes;
    tree_ref site; /* in place of the present line */
    const tree_stack *stack;
    const char *symbol; /* from tree_intern_symbol */
} recorder_call;

/* Begins a call, and returns its node, or NULL if it gets no entry. */
RARE tree_node *recorder_enter(const recorder_call *call);
/* Ends a call. Its bytes count only if it succeeded and, for a transfer, did some work. */
RARE void recorder_leave(tree_node *entered, status outcome);

/* Gives the status of `call`. The rest describes it, and is evaluated only during a profile. */
#define RECORDED_IF(condition, call, ...) \
    __extension__({ \
        tree_node *entered_ = __builtin_expect(recorder_on, 0) && (condition) \
                                  ? recorder_enter(&(recorder_call){.operation = __VA_ARGS__}) \
                                  : NULL; \
        status recorded_ = (call); \
        if (entered_) \
            recorder_leave(entered_, recorded_); \
        recorded_; \
    })
#define RECORDED(call, ...) RECORDED_IF(true, call, __VA_ARGS__)

/* At any time: get and set the call that this thread is in, or NULL. A worker sets it to its caller's. */
tree_node *recorder_current(void);
void recorder_switch(tree_node *current);

/* At any time: the present line, or 0. */
tree_ref recorder_site(void);

/* At any time: counts the counter passes under way, which slow everything down. */
void recorder_count_passes(int change);

/* Gives the status of `call`, which queues that many operations in one call to the driver. Each is due a record. */
#define RECORDER_QUEUING(call, operations) \
    __extension__({ \
        bool listed_ = __builtin_expect(recorder_on, 0); \
        if (listed_) \
            recorder_expect_records(operations); \
        status queued_ = (call); \
        listed_ ? recorder_count_queued(queued_) : queued_; \
    })
RARE void recorder_expect_records(size_t operations);
RARE status recorder_count_queued(status outcome);
/* At any time: how many records this thread's present call to the driver is due. */
uint32_t recorder_records_due(void);

/* At any time: notes that the present call has itself been copying or filling memory since that time. */
void recorder_note_work(int64_t since);

/* Names the call that queued some work. It travels with the work, and comes back with its record. */
typedef struct {
    tree_ref call;
    int64_t time;
    bool counted;
} recorder_tag;

/* At any time. */
recorder_tag recorder_make_tag(void);

typedef struct {
    operation kind;   /* an OPERATION_DEVICE */
    const char *name; /* a kernel's symbol, or its readable name */
    unsigned grid[3], block[3];
    int gpu; /* -1 for the host device */
    uint32_t stream;
    int64_t start, end;    /* on the monotonic clock */
    const char *direction; /* of a copy, as in "upload" */
    uint64_t bytes;
} recorder_work;

/* At any time, from any thread: adds finished work to the tag's call. */
void recorder_charge(recorder_tag tag, const recorder_work *work);
