/* Finds out whether another process is using a GPU. The GPU gives contexts time slices of about 2 ms, so a busy process
   delays any new work, and leaves gaps in the clock of a kernel that spins. One that only holds a context does neither.
   The host device is never called shared. */
#pragma once

#include "core/context.h"

/* Starts as zeros. */
typedef struct {
    size_t pings, slow;
    double pinged_at;
    bool sibling_was_busy; /* see context_sibling_busy. Such work delays no ping */
} sharing_watch;

typedef enum {
    SHARING_NONE,
    SHARING_PAST, /* the samples may have been disturbed, but the GPU is free now */
    SHARING_PRESENT,
} sharing_verdict;

/* Pings three times. A ping times an event's round trip, which takes some microseconds. The context must be idle. */
status sharing_ping_burst(sharing_watch *self, context *on);
/* Pings once, unless the last ping was only a moment ago. */
status sharing_ping_if_due(sharing_watch *self, context *on);
/* Judges samples of that length, taken between the pings. It probes only after slow pings or long samples, and longer
   if the samples were `uneven`. The caller must hold the device's `measuring` lock. */
status sharing_judge(const sharing_watch *self, context *on, double sample_seconds, bool uneven,
                     sharing_verdict *verdict);
/* Fails with the message for a shared GPU. */
status sharing_refuse(const context *on);
