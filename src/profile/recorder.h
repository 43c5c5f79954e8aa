/* Times the calls of each thread, and charges the work on devices to the calls that queued it. Any layer may use it. */
#pragma once

#include "profile/tree.h"

/* Changes only while no worker runs. Nothing below may be called while it is false, unless it says so. */
extern bool recorder_on;
/* The script's line that this thread is at, or NULL. The bindings set it. */
extern const tree_site *(*recorder_locate)(void);

/* These three may be called at any time. The first begins an empty profile, which forked processes share. */
status recorder_prepare(void);
/* The calling thread is the script's. */
void recorder_start(void);
/* Ends the calls that are under way, those of a process that has died too. */
void recorder_stop(void);

/* An object's `site`, if it is gpulua's own. */
#define RECORDER_UNLISTED UINT64_MAX

typedef struct {
    operation operation;
    const char *names[2]; /* what it acts on; a copy has its source and its destination */
    int number;           /* a copy's dimensions, or a worker's index */
    const unsigned *grid, *block;
    uint64_t bytes;
    tree_ticket site; /* in place of the present line */
} recorder_call;

/* NULL if the call is not listed. */
RARE tree_node *recorder_enter(const recorder_call *call);
/* Its bytes count only if it succeeded, and, for a transfer, did some work. */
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

/* At any time: the call that this thread is in, or NULL, and how a worker takes over its caller's. */
tree_node *recorder_current(void);
void recorder_switch(tree_node *current);

/* At any time: the present line, or 0. */
tree_ticket recorder_site(void);

/* At any time: counts the counter passes under way, which slow everything down. */
void recorder_count_passes(int change);

/* Gives the status of `call`, which queues that many operations in one call to the driver. Each is due a record. */
#define RECORDER_QUEUING(call, operations) \
    __extension__({ \
        bool listed_ = __builtin_expect(recorder_on, 0); \
        if (listed_) \
            recorder_announce(operations); \
        status queued_ = (call); \
        listed_ ? recorder_confirm(queued_) : queued_; \
    })
RARE void recorder_announce(size_t operations);
RARE status recorder_confirm(status outcome);
/* At any time: how many records this thread's present call to the driver is due. */
uint32_t recorder_records_due(void);

/* At any time: the present call has itself been moving or writing memory since then. */
void recorder_note_work(int64_t since);

/* Goes with queued work to its record. */
typedef struct {
    tree_ticket call;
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
    int64_t start, end; /* on the monotonic clock */
} recorder_work;

/* From any thread, at any time. */
void recorder_charge(recorder_tag tag, const recorder_work *work);
