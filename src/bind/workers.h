/* The workers' side of gpu.parallel_for. */
#pragma once

#include <pthread.h>

#include "bind/args/handle.h"
#include "bind/marshal/marshal.h"
#include "core/scope.h"
#include "counters/session.h"

/* A value that the caller has packed for the workers: first the function, then each global or module that one asked
   for. */
typedef struct workers_message {
    marshal_buffer packed;
    char *name;
    _Atomic(struct workers_message *) next;
} workers_message;

/* An entry in a worker's report is an iteration's number, one of these kinds as a char, and a packed value. */
typedef enum { WORKERS_RESULT, WORKERS_OUTBOX, WORKERS_ERROR } workers_entry;

typedef struct {
    marshal_buffer entries;
    char *failure; /* a problem that belongs to no iteration */
    char *written; /* a copied variable that the worker changed */
} workers_report;

typedef struct {
    lua_Integer first;
    uint64_t count;
    _Atomic uint64_t next;
    atomic_bool failed;
    int depth; /* 1 for a loop that is not inside a worker */
    const char *path, *cpath;
    uint64_t seed;       /* from which each iteration's seed is derived */
    session *counted;    /* the counter session that the workers join, or NULL */
    scope *within;       /* the body that the loop is a part of, or NULL */
    tree_node *profiled; /* the call that a profile lists the workers under */

    /* The caller's state is idle until all workers have ended, so a worker that holds the lock may use it. */
    pthread_mutex_t lock;
    lua_State *caller;
    int refs; /* the stack position of the caller's reference table */
    workers_message *messages, *last;

    int workers;
    workers_report reports[];
} workers_job;

/* Packs the value on top of the caller's stack as the job's next message, and pops it. */
void workers_send(lua_State *L, workers_job *job, int refs, const char *name);
/* Returns the depth of the job that this thread works for, or 0 outside a worker. */
int workers_depth(void);
/* Sets the seed from which workers' math.random follows. Call it before any worker starts. */
void workers_set_seed(lua_Integer seed);
/* Runs iterations until none is left or one has failed. It is the callback of threads_run. */
void workers_run(int number, void *job);
/* In a worker, pushes the list of calls to the run session that the caller makes after the loop. Elsewhere pushes
   nil. */
int workers_outbox(lua_State *L);
