#include "record/graphs.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "record/queries.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list. A program uses each graph on one thread */
static graphs_graph *newest;

/* A graph's nodes and edges, while they are put in order. */
typedef struct {
    CUgraphNode *nodes, *from, *to;
    size_t count, edges;
    CUgraphNodeType *types;
    size_t *waits_for; /* how many edges from nodes that have no step yet; SIZE_MAX once it has its own */
} sorting;

static const char *obstacle_of(CUgraphNodeType type)
{
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return NULL;
    case CU_GRAPH_NODE_TYPE_HOST:
        return "a host function";
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return "an allocation node";
    default:
        return "a conditional node, a semaphore or a memory operation";
    }
}

static status add_steps(graphs_graph *self, CUgraph graph);

static status add_step(graphs_graph *self, CUgraphNode node, CUgraphNodeType type)
{
    CUgraph child;
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        TRY(QUERY(cuGraphChildGraphNodeGetGraph, node, &child));
        return add_steps(self, child);
    }
    if (type > CU_GRAPH_NODE_TYPE_MEMSET && !obstacle_of(type))
        return STATUS_OK;
    self->steps = memory_resize(self->steps, self->count + 1, sizeof *self->steps);
    graphs_step *step = &self->steps[self->count++];
    *step = (graphs_step){node, GRAPHS_OTHER, .obstacle = obstacle_of(type)};
    if (step->obstacle)
        return STATUS_OK;
    step->kind = type == CU_GRAPH_NODE_TYPE_KERNEL   ? GRAPHS_KERNEL
                 : type == CU_GRAPH_NODE_TYPE_MEMCPY ? GRAPHS_COPY
                                                     : GRAPHS_FILL;
    if (step->kind != GRAPHS_KERNEL)
        return step->kind == GRAPHS_COPY ? QUERY(cuGraphMemcpyNodeGetParams, node, &step->copy)
                                         : QUERY(cuGraphMemsetNodeGetParams, node, &step->fill);
    TRY(QUERY(cuGraphKernelNodeGetParams, node, &kernel));
    TRY(launch_copy_of_node(&step->launch, &kernel));
    launch_copy_add_node_attributes(&step->launch, node);
    return STATUS_OK;
}

static status read_graph(sorting *self, CUgraph graph)
{
    TRY(DRIVER(cuGraphGetNodes, graph, NULL, &self->count));
    TRY(QUERY(cuGraphGetEdges, graph, NULL, NULL, NULL, &self->edges));
    self->nodes = memory_new(self->count + 2 * self->edges + 1, sizeof(CUgraphNode));
    self->from = self->nodes + self->count;
    self->to = self->from + self->edges;
    self->types = memory_new(self->count + 1, sizeof *self->types);
    self->waits_for = memory_new(self->count + 1, sizeof *self->waits_for);
    MEMORY_AUTO CUgraphEdgeData *kinds = memory_new(self->edges + 1, sizeof *kinds);
    TRY(self->count ? DRIVER(cuGraphGetNodes, graph, self->nodes, &self->count) : STATUS_OK);
    TRY(self->edges ? QUERY(cuGraphGetEdges, graph, self->from, self->to, kinds, &self->edges) : STATUS_OK);
    for (size_t i = 0; i < self->count; i++) {
        TRY(DRIVER(cuGraphNodeGetType, self->nodes[i], &self->types[i]));
        for (size_t edge = 0; edge < self->edges; edge++)
            self->waits_for[i] += self->to[edge] == self->nodes[i];
    }
    return STATUS_OK;
}

/* Returns the first node that is ready, or `count`. An obstacle comes only when nothing else can. */
static size_t next_ready(const sorting *self)
{
    size_t found = self->count;
    for (size_t i = 0; i < self->count && (found == self->count || obstacle_of(self->types[found])); i++)
        found = self->waits_for[i] == 0 && (found == self->count || !obstacle_of(self->types[i])) ? i : found;
    return found;
}

static status add_steps(graphs_graph *self, CUgraph graph)
{
    sorting sorted = {0};
    status outcome = read_graph(&sorted, graph);
    for (size_t next; outcome == STATUS_OK && (next = next_ready(&sorted)) < sorted.count;) {
        sorted.waits_for[next] = SIZE_MAX;
        for (size_t edge = 0; edge < sorted.edges; edge++)
            for (size_t i = 0; sorted.from[edge] == sorted.nodes[next] && i < sorted.count; i++)
                sorted.waits_for[i] -= sorted.to[edge] == sorted.nodes[i];
        outcome = add_step(self, sorted.nodes[next], sorted.types[next]);
    }
    free(sorted.nodes);
    free(sorted.types);
    free(sorted.waits_for);
    return outcome;
}

static void free_steps(graphs_graph *self)
{
    for (size_t i = 0; i < self->count; i++)
        launch_copy_free(&self->steps[i].launch);
    free(self->steps);
    free(self->problem);
}

static void note_outcome(graphs_graph *self, status outcome)
{
    if (outcome != STATUS_OK && !self->problem)
        self->problem = memory_format("%s", status_message());
}

static graphs_graph **place_of(CUgraphExec executable)
{
    graphs_graph **place = &newest;
    while (*place && (*place)->executable != executable)
        place = &(*place)->next;
    return place;
}

void graphs_note_built(CUgraphExec executable, CUgraph from)
{
    graphs_graph *added = from ? memory_new(1, sizeof *added) : NULL;
    if (added) {
        added->executable = executable;
        note_outcome(added, add_steps(added, from));
    }
    pthread_mutex_lock(&lock);
    graphs_graph **place = place_of(executable), *old = *place;
    if (added)
        added->next = old ? old->next : NULL;
    *place = added ? added : old ? old->next : NULL;
    pthread_mutex_unlock(&lock);
    if (old)
        free_steps(old);
    free(old);
}

/* Takes another graph's steps. Later updates still name the first graph's nodes, and those keep being disabled. */
static void update_whole(graphs_graph *self, CUgraph from)
{
    graphs_graph updated = {self->next, self->executable};
    note_outcome(&updated, add_steps(&updated, from));
    for (size_t i = 0; i < self->count && i < updated.count; i++) {
        updated.steps[i].node = self->steps[i].node;
        updated.steps[i].disabled = self->steps[i].disabled;
    }
    graphs_graph old = *self;
    self->steps = updated.steps;
    self->count = updated.count;
    self->problem = updated.problem;
    free_steps(&old);
}

static status update_step(graphs_step *step, const launch_calls_update *update)
{
    step->disabled = update->enabled ? !*update->enabled : step->disabled;
    step->copy = update->copy ? *update->copy : step->copy;
    step->fill = update->fill ? *update->fill : step->fill;
    if (!update->kernel)
        return STATUS_OK;
    launch_copy updated = {.attribute_count = step->launch.attribute_count};
    memcpy(updated.attributes, step->launch.attributes, sizeof updated.attributes);
    launch_copy_free(&step->launch);
    step->launch = updated;
    return launch_copy_of_node(&step->launch, update->kernel);
}

static status apply(graphs_graph *self, const launch_calls_update *update)
{
    for (size_t i = 0; i < self->count && (update->kernel || update->copy || update->fill || update->enabled); i++)
        if (self->steps[i].node == update->node)
            return update_step(&self->steps[i], update);
    return FAIL("the program has changed its graph by a call that gpulua cannot follow");
}

void graphs_note_update(const launch_calls_update *update)
{
    graphs_graph *self = (graphs_graph *)graphs_find(update->executable);
    if (self && update->whole)
        update_whole(self, update->whole);
    else if (self)
        note_outcome(self, apply(self, update));
}

const graphs_graph *graphs_find(CUgraphExec executable)
{
    pthread_mutex_lock(&lock);
    const graphs_graph *found = *place_of(executable);
    pthread_mutex_unlock(&lock);
    return found;
}
