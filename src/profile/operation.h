/* The kinds of entry in a profile, and their traits. */
#pragma once

#include <stdbool.h>

enum {
    OPERATION_HOLDS = 1,   /* calls inside it get entries; without this trait they count as part of it */
    OPERATION_APART = 2,   /* gets an entry even inside a call without OPERATION_HOLDS */
    OPERATION_OWN = 4,     /* gpulua's doing, not the script's */
    OPERATION_MOVES = 8,   /* its bytes have a rate */
    OPERATION_ITEMS = 16,  /* its work on the device is listed under it, by name */
    OPERATION_DEVICE = 32, /* is such an item of device work, and not a call */
};

#define OPERATIONS(X) \
    X(THREAD, "thread", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(WORKER, "worker", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(REGION, "region", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(PROFILE, "profile", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(PARALLEL_FOR, "parallel_for", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(MEASURE, "measure", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(CAPTURE, "capture", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(TASK, "task", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(CALL, "call", OPERATION_HOLDS | OPERATION_ITEMS) \
    X(BIND, "bind", OPERATION_HOLDS) \
    X(CONTEXT_OPEN, "context open", 0) \
    X(CONTEXT_CLOSE, "context close", OPERATION_APART) \
    X(COMPILE, "compile", 0) \
    X(MODULE_LOAD, "module load", 0) \
    X(MODULE_UNLOAD, "module unload", OPERATION_APART) \
    X(KERNEL_LOOKUP, "kernel lookup", 0) \
    X(GLOBAL_LOOKUP, "global lookup", 0) \
    X(ALLOC, "alloc", 0) \
    X(FREE, "free", OPERATION_APART) \
    X(STREAM_OPEN, "stream open", 0) \
    X(STREAM_CLOSE, "stream close", OPERATION_APART) \
    X(UPLOAD, "upload", OPERATION_MOVES) \
    X(DOWNLOAD, "download", OPERATION_MOVES) \
    X(DEVICE_COPY, "device copy", OPERATION_MOVES) \
    X(ARRAY_COPY, "array copy", OPERATION_MOVES | OPERATION_APART) \
    X(HOST_COPY, "host copy", OPERATION_MOVES) \
    X(COPY, "copy", OPERATION_MOVES) \
    X(FILL, "fill", OPERATION_MOVES) \
    X(RANDOM, "random", OPERATION_MOVES) \
    X(ASSIGN, "assign", 0) \
    X(CONVERT, "convert", 0) \
    X(REDUCE, "reduce", 0) \
    X(PREFETCH, "prefetch", 0) \
    X(COMPARE, "compare", 0) \
    X(LAUNCH, "launch", 0) \
    X(GRAPH_BUILD, "graph build", OPERATION_APART) \
    X(GRAPH_LAUNCH, "graph launch", OPERATION_ITEMS) \
    X(EVENT_RECORD, "event record", 0) \
    X(EVENT_WAIT, "event wait", 0) \
    X(SYNC, "sync", 0) \
    X(COUNTERS_OPEN, "counters open", 0) \
    X(COUNTERS_START, "counters start", 0) \
    X(COUNTERS_STOP, "counters stop", 0) \
    X(KERNEL_ITEM, "kernel", OPERATION_DEVICE) \
    X(COPY_ITEM, "copy", OPERATION_DEVICE) \
    X(FILL_ITEM, "fill", OPERATION_DEVICE) \
    X(GATE, "gate", OPERATION_OWN) \
    X(SM_PROBE, "counting multiprocessors", OPERATION_OWN) \
    X(FLUSH, "cache flush", OPERATION_OWN) \
    X(GUARD, "guard check", OPERATION_OWN) \
    X(SAVE, "saving inputs", OPERATION_OWN | OPERATION_APART) \
    X(RESTORE, "restoring inputs", OPERATION_OWN) \
    X(WAIT, "wait at a row or the end", OPERATION_OWN) \
    X(OWN_KERNELS, "loading own kernels", OPERATION_OWN | OPERATION_APART) \
    X(CUPTI_START, "starting CUPTI", OPERATION_OWN | OPERATION_APART)

typedef enum {
#define X(id, name, traits) OP_##id,
    OPERATIONS(X)
#undef X
} operation;

enum { OPERATION_COUNT = OP_CUPTI_START + 1 };

static inline const char *operation_name(operation of)
{
#define X(id, name, traits) name,
    static const char *const names[] = { OPERATIONS(X) };
#undef X
    return names[of];
}

/* Whether it has any of those traits. */
static inline bool operation_is(operation of, int traits)
{
#define X(id, name, own_traits) own_traits,
    static const unsigned char all[] = { OPERATIONS(X) };
#undef X
    return all[of] & traits;
}
