/* CUPTI's callbacks for the driver calls of another program: which calls a profile lists, and what each does. */
#pragma once

#include "profile/recorder.h"

typedef struct {
    /* Begins a call, whose `symbol` is not interned. Returns its node, or NULL if it gets no entry. */
    tree_node *(*enter)(recorder_call *call);
    /* Ends it. `waited` says that earlier work may have finished during the call. */
    void (*leave)(tree_node *entered, status outcome, bool waited);
} driver_calls_listener;

/* Subscribes to CUPTI for good. The outcome that the listener gets is STATUS_LOST once a kernel has faulted. */
status driver_calls_subscribe(const driver_calls_listener *listener);
/* How many kernels those calls have launched, each of which is due a record. */
int64_t driver_calls_count_launches(void);

/* Whether the driver function with that callback id launches, copies or fills. CUPTI must be loaded. */
bool driver_calls_queue_work(uint32_t id);
