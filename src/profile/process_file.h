/* What one process of a profiled program leaves for gpulua: a file with these facts and then its tree, and for a trace
   a second file of events. The process writes to them through shared mappings, so they outlive a crash. Their pointers
   are those of that process. Both sides come from one build, so the format may change freely. */
#pragma once

#include "base/limits.h"
#include "profile/tree.h"

/* The environment variables that tell the injection library where to write, and whether to take stacks and events. */
#define PROCESS_FILE_FOLDER "GPULUA_PROFILE_FOLDER"
#define PROCESS_FILE_WANTS_LINES "GPULUA_PROFILE_LINES"
#define PROCESS_FILE_WANTS_EVENTS "GPULUA_PROFILE_EVENTS"
#define PROCESS_FILE_EVENTS_SUFFIX ".events"

enum { PROCESS_FILE_TREE_OFFSET = 64 << 10 };

/* Times are nanoseconds on the monotonic clock. */
typedef struct {
    char name[96];
    unsigned char uuid[16];
    int64_t first, last; /* the start of its first operation, and the end of its last; 0 if it had none */
    int64_t busy;        /* for how long at least one ran */
} process_gpu;

typedef struct {
    const void *base;            /* where the process has mapped the file */
    const tree_summary *summary; /* NULL until the rest is filled in */
    int pid;
    int driver;                 /* as cuDriverGetVersion gives it */
    int64_t started, last_seen; /* it is seen alive every few milliseconds */
    uint8_t exited;             /* whether it ran its exit handlers, which collect the last records */
    uint8_t faulted, lost_events;
    char name[256];
    char numbers[8192];       /* lines of NAME=VALUE for its environment's whole numbers, which include any MPI rank */
    char python_problem[256]; /* why it has no Python lines */
    process_gpu gpus[LIMITS_MAX_GPUS];
} process_facts;

_Static_assert(sizeof(process_facts) <= PROCESS_FILE_TREE_OFFSET, "the facts come before the tree");

/* A call, or a GPU's work if the node is an item. The file ends in zeros. */
typedef struct {
    int64_t start, end, queued;
    uint32_t stream;
    const tree_node *node; /* is written last */
} process_event;
