#include "backend/host/graph_exec.h"

#include <pthread.h>
#include <stdlib.h>

#include "backend/host/queue.h"
#include "backend/host/work.h"
#include "base/memory.h"

enum { MAX_WORKERS = 128 };

typedef struct {
    backend_work work;
    size_t first_follower; /* they end at the next node's first */
    uint32_t needs, missing;
} node;

typedef struct {
    node *nodes;
    uint32_t count, *followers;
    uint64_t launched;

    pthread_mutex_t lock; /* guards the rest, and the nodes' `missing` */
    pthread_cond_t changed;
    uint64_t finished; /* runs, which take turns in the order of their launches */
    uint32_t *ready, taken, readied;
    uint32_t workers, hands_busy;
    recorder_tag tag; /* of the present run */
} graph_exec;

typedef struct helper {
    void *queue;
    struct helper *next_idle;
    graph_exec *of;
} helper;

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static helper *idle;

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
        self->nodes[i].needs = wanted->nodes[i].edge_count;
    }
    for (size_t edge = 0; edge < edges; edge++)
        self->nodes[wanted->edges[edge]].first_follower++;
    for (uint32_t i = 1; i <= self->count; i++)
        self->nodes[i].first_follower += self->nodes[i - 1].first_follower;
    self->followers = memory_new(edges, sizeof(uint32_t));
    for (uint32_t i = self->count; i-- > 0;)
        for (uint32_t edge = 0; edge < wanted->nodes[i].edge_count; edge++)
            self->followers[--self->nodes[wanted->edges[wanted->nodes[i].first_edge + edge]].first_follower] = i;
    return STATUS_OK;
}

static void help(const void *data);

static void dismiss(helper *worker)
{
    pthread_mutex_lock(&idle_lock);
    worker->next_idle = idle;
    idle = worker;
    pthread_mutex_unlock(&idle_lock);
}

/* Where no thread can be had, the hands that there are do the work. */
static bool recruit(graph_exec *self)
{
    pthread_mutex_lock(&idle_lock);
    helper *worker = idle;
    idle = worker ? worker->next_idle : NULL;
    pthread_mutex_unlock(&idle_lock);
    if (!worker) {
        worker = memory_new(1, sizeof *worker);
        queue_open(NULL, 0, &worker->queue);
    }
    worker->of = self;
    if (queue_submit(worker->queue, help, &worker, sizeof(helper *)) == STATUS_OK)
        return true;
    dismiss(worker);
    return false;
}

/* With the lock held, by one of the hands. */
static void work_until_none_is_ready(graph_exec *self)
{
    while (self->taken < self->readied) {
        const node *next = &self->nodes[self->ready[self->taken++]];
        self->hands_busy++;
        while (self->workers - self->hands_busy < self->readied - self->taken && self->workers < MAX_WORKERS &&
               recruit(self))
            self->workers++;
        pthread_mutex_unlock(&self->lock);
        work_perform(next->work, self->tag);
        pthread_mutex_lock(&self->lock);
        self->hands_busy--;
        for (size_t i = next->first_follower; i < next[1].first_follower; i++)
            if (--self->nodes[self->followers[i]].missing == 0)
                self->ready[self->readied++] = self->followers[i];
    }
    if (--self->workers == 0)
        pthread_cond_broadcast(&self->changed);
}

static void help(const void *data)
{
    helper *worker = *(helper *const *)data;
    graph_exec *self = worker->of;
    pthread_mutex_lock(&self->lock);
    work_until_none_is_ready(self);
    dismiss(worker);
    pthread_mutex_unlock(&self->lock);
}

typedef struct {
    graph_exec *of;
    uint64_t turn;
    recorder_tag tag;
} run_task;

static void run(const void *data)
{
    const run_task *task = data;
    graph_exec *self = task->of;
    pthread_mutex_lock(&self->lock);
    while (self->finished != task->turn)
        pthread_cond_wait(&self->changed, &self->lock);
    self->taken = self->readied = 0;
    self->tag = task->tag;
    for (uint32_t i = 0; i < self->count; i++)
        if ((self->nodes[i].missing = self->nodes[i].needs) == 0)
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
    free(self->followers);
    free(self->ready);
    free(self);
    return STATUS_OK;
}
