#include "backend/host/graph_exec.h"

#include <pthread.h>
#include <stdlib.h>

#include "backend/host/queue.h"
#include "backend/host/work.h"
#include "base/memory.h"

enum { MAX_WORKERS = 128 };

typedef struct {
    backend_work work;
    size_t first_successor; /* in `successors`; this node's end where the next node's begin */
    uint32_t predecessors, unfinished;
} node;

typedef struct {
    node *nodes;
    uint32_t count, *successors;
    uint64_t launched;

    pthread_mutex_t lock; /* guards the rest, and each node's count of `unfinished` predecessors */
    pthread_cond_t changed;
    uint64_t finished; /* runs; they execute one at a time, in the order of their launches */
    uint32_t *ready, taken, readied;
    uint32_t workers, busy_workers;
    recorder_tag tag; /* of the present run */
} graph_exec;

typedef struct pool_thread {
    void *queue;
    struct pool_thread *next_idle;
    graph_exec *of;
} pool_thread;

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static pool_thread *idle;

status graph_exec_build(void *context, const backend_graph *wanted, void **built)
{
    graph_exec *self = *built = memory_new(1, sizeof *self);
    *self = (graph_exec){.nodes = memory_new(wanted->count + 1, sizeof(node)),
                         .count = wanted->count,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .ready = memory_new(wanted->count, sizeof(uint32_t))};
    size_t edges = backend_edge_count(wanted);
    for (uint32_t i = 0; i < self->count; i++) {
        self->nodes[i].work = wanted->nodes[i].work;
        self->nodes[i].predecessors = wanted->nodes[i].edge_count;
    }
    for (size_t edge = 0; edge < edges; edge++)
        self->nodes[wanted->edges[edge]].first_successor++;
    for (uint32_t i = 1; i <= self->count; i++)
        self->nodes[i].first_successor += self->nodes[i - 1].first_successor;
    self->successors = memory_new(edges, sizeof(uint32_t));
    for (uint32_t i = self->count; i-- > 0;)
        for (uint32_t edge = 0; edge < wanted->nodes[i].edge_count; edge++)
            self->successors[--self->nodes[wanted->edges[wanted->nodes[i].first_edge + edge]].first_successor] = i;
    return STATUS_OK;
}

static void run_worker(const void *data);

static void return_to_pool(pool_thread *worker)
{
    pthread_mutex_lock(&idle_lock);
    worker->next_idle = idle;
    idle = worker;
    pthread_mutex_unlock(&idle_lock);
}

/* Adds a worker thread. Returns false if none can start; the current workers then run the ready nodes. */
static bool add_worker(graph_exec *self)
{
    pthread_mutex_lock(&idle_lock);
    pool_thread *worker = idle;
    idle = worker ? worker->next_idle : NULL;
    pthread_mutex_unlock(&idle_lock);
    if (!worker) {
        worker = memory_new(1, sizeof *worker);
        queue_open(NULL, 0, false, &worker->queue);
    }
    worker->of = self;
    if (queue_submit(worker->queue, run_worker, &worker, sizeof(pool_thread *)) == STATUS_OK)
        return true;
    return_to_pool(worker);
    return false;
}

/* Runs ready nodes, and adds workers while more are ready than are idle. The caller is a worker, and holds the lock. */
static void work_until_none_is_ready(graph_exec *self)
{
    while (self->taken < self->readied) {
        const node *next = &self->nodes[self->ready[self->taken++]];
        self->busy_workers++;
        while (self->workers - self->busy_workers < self->readied - self->taken && self->workers < MAX_WORKERS &&
               add_worker(self))
            self->workers++;
        pthread_mutex_unlock(&self->lock);
        work_perform(next->work, self->tag);
        pthread_mutex_lock(&self->lock);
        self->busy_workers--;
        for (size_t i = next->first_successor; i < next[1].first_successor; i++)
            if (--self->nodes[self->successors[i]].unfinished == 0)
                self->ready[self->readied++] = self->successors[i];
    }
    if (--self->workers == 0)
        pthread_cond_broadcast(&self->changed);
}

static void run_worker(const void *data)
{
    pool_thread *worker = *(pool_thread *const *)data;
    graph_exec *self = worker->of;
    pthread_mutex_lock(&self->lock);
    work_until_none_is_ready(self);
    return_to_pool(worker);
    pthread_mutex_unlock(&self->lock);
}

typedef struct {
    graph_exec *of;
    uint64_t sequence;
    recorder_tag tag;
} run_task;

static void run(const void *data)
{
    const run_task *task = data;
    graph_exec *self = task->of;
    pthread_mutex_lock(&self->lock);
    while (self->finished != task->sequence)
        pthread_cond_wait(&self->changed, &self->lock);
    self->taken = self->readied = 0;
    self->tag = task->tag;
    for (uint32_t i = 0; i < self->count; i++)
        if ((self->nodes[i].unfinished = self->nodes[i].predecessors) == 0)
            self->ready[self->readied++] = i;
    self->workers = 1;
    work_until_none_is_ready(self);
    while (self->workers > 0)
        pthread_cond_wait(&self->changed, &self->lock);
    self->finished++;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

status graph_exec_launch(void *context, void *stream, void *built)
{
    graph_exec *self = built;
    TRY(queue_submit(stream, run, &(run_task){self, self->launched, recorder_make_tag()}, sizeof(run_task)));
    self->launched++;
    return STATUS_OK;
}

status graph_exec_close(void *context, void *built)
{
    graph_exec *self = built;
    free(self->nodes);
    free(self->successors);
    free(self->ready);
    free(self);
    return STATUS_OK;
}
