#include "record/graphs.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "record/queries.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list. A program uses each graph on one thread */
static graphs_graph *newest;

/* A node, while a graph's nodes are put in order. Its handle comes first, to be sorted and searched by. */
typedef struct vertex {
    CUgraphNode node;
    CUgraphNodeType type;
    size_t waits_for;    /* how many of the nodes before it have no step yet */
    size_t first_edge;   /* from 1, or 0 for none */
    struct vertex *next; /* among those that are ready */
} vertex;

typedef struct {
    vertex *to;
    size_t next; /* from the same node */
} edge;

typedef struct {
    vertex *vertices;
    edge *edges;
    vertex *ready[2]; /* the obstacles are in the second list, and come only when nothing else can */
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

static int compare_nodes(const void *one, const void *other)
{
    uintptr_t a = (uintptr_t)((const vertex *)one)->node, b = (uintptr_t)((const vertex *)other)->node;
    return (a > b) - (a < b);
}

static void make_ready(sorting *self, vertex *added)
{
    vertex **list = &self->ready[obstacle_of(added->type) != NULL];
    added->next = *list;
    *list = added;
}

/* The order of the steps follows from that of the driver's lists alone, so an update's graph gets the same. */
static status read_graph(sorting *self, CUgraph graph)
{
    size_t count, edge_count;
    TRY(DRIVER(cuGraphGetNodes, graph, NULL, &count));
    TRY(QUERY(cuGraphGetEdges, graph, NULL, NULL, NULL, &edge_count));
    MEMORY_AUTO CUgraphNode *nodes = memory_new(count + 2 * edge_count + 1, sizeof(CUgraphNode));
    MEMORY_AUTO CUgraphEdgeData *kinds = memory_new(edge_count + 1, sizeof *kinds);
    CUgraphNode *from = nodes + count, *to = from + edge_count;
    self->vertices = memory_new(count + 1, sizeof(vertex));
    self->edges = memory_new(edge_count + 1, sizeof(edge));
    TRY(count ? DRIVER(cuGraphGetNodes, graph, nodes, &count) : STATUS_OK);
    TRY(edge_count ? QUERY(cuGraphGetEdges, graph, from, to, kinds, &edge_count) : STATUS_OK);
    for (size_t i = 0; i < count; i++)
        TRY(DRIVER(cuGraphNodeGetType, self->vertices[i].node = nodes[i], &self->vertices[i].type));
    qsort(self->vertices, count, sizeof(vertex), compare_nodes);
#define VERTEX_OF(node) ((vertex *)bsearch(&(vertex){node}, self->vertices, count, sizeof(vertex), compare_nodes))
    for (size_t i = 0; i < edge_count; i++) {
        vertex *start = VERTEX_OF(from[i]);
        self->edges[i + 1] = (edge){VERTEX_OF(to[i]), start->first_edge};
        self->edges[i + 1].to->waits_for++;
        start->first_edge = i + 1;
    }
    for (size_t i = count; i-- > 0;)
        if (VERTEX_OF(nodes[i])->waits_for == 0)
            make_ready(self, VERTEX_OF(nodes[i]));
#undef VERTEX_OF
    return STATUS_OK;
}

static status add_steps(graphs_graph *self, CUgraph graph)
{
    sorting sorted = {0};
    status outcome = read_graph(&sorted, graph);
    while (outcome == STATUS_OK && (sorted.ready[0] || sorted.ready[1])) {
        vertex **list = &sorted.ready[!sorted.ready[0]], *taken = *list;
        *list = taken->next;
        for (size_t i = taken->first_edge; i; i = sorted.edges[i].next)
            if (--sorted.edges[i].to->waits_for == 0)
                make_ready(&sorted, sorted.edges[i].to);
        outcome = add_step(self, taken->node, taken->type);
    }
    free(sorted.vertices);
    free(sorted.edges);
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
