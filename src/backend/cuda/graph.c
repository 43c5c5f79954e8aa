/* CUDA graphs, made node by node. */

#include "backend/cuda/cuda.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "compile/signature.h"

/* The graph that a node is added to, and the nodes that it depends on. */
typedef struct {
    CUgraphNode *made;
    CUgraph graph;
    const CUgraphNode *after;
    size_t count;
} place;

#define ADD(function, at, ...) DRIVER(function, (at).made, (at).graph, (at).after, (at).count, ##__VA_ARGS__)

static status add_launch(place at, const backend_launch *launch)
{
    CUlaunchAttribute attributes[CUDA_MAX_ATTRIBUTES];
    const CUlaunchConfig shape = cuda_launch_configure(launch, NULL, attributes);
    void *arguments[] = CUDA_ARGUMENTS(launch);
    void *each[SIGNATURE_MAX_PARAMS]; /* a node whose arguments are in one block cannot be made cooperative */
    for (size_t i = 0; launch->cooperative && i < launch->count; i++)
        each[i] = launch->arguments + launch->offsets[i];
    TRY(ADD(
        cuGraphAddKernelNode, at,
        &((CUDA_KERNEL_NODE_PARAMS){launch->function, shape.gridDimX, shape.gridDimY, shape.gridDimZ, shape.blockDimX,
                                    shape.blockDimY, shape.blockDimZ, launch->shared, launch->cooperative ? each : NULL,
                                    .extra = launch->bytes && !launch->cooperative ? arguments : NULL})));
    for (unsigned i = shape.numAttrs; i-- > 0;)
        if (attributes[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) /* which is an edge here */
            TRY(DRIVER(cuGraphKernelNodeSetAttribute, *at.made, attributes[i].id, &attributes[i].value));
    return STATUS_OK;
}

static status add_copy(cuda_context *owner, place at, const copy_job *job)
{
    if (job->rank == 0 || job->pitched) {
        const CUDA_MEMCPY3D description = cuda_copy_description(job);
        return ADD(cuGraphAddMemcpyNode, at, &description, owner->handle);
    }
    backend_launch launch;
    TRY(cuda_copy_launch(owner, job, &launch));
    return add_launch(at, &launch);
}

static status add_elements(cuda_context *owner, place at, const elements_job *job)
{
    int byte = elements_single_byte(job);
    if (byte >= 0) {
        const CUDA_MEMSET_NODE_PARAMS description = {.dst = (CUdeviceptr)job->data,
                                                     .value = (unsigned)byte,
                                                     .elementSize = 1,
                                                     .width = job->count * job->stride,
                                                     .height = 1};
        return ADD(cuGraphAddMemsetNode, at, &description, owner->handle);
    }
    backend_launch launch;
    TRY(cuda_elements_launch(owner, job, &launch));
    return add_launch(at, &launch);
}

static status add_work(cuda_context *owner, place at, backend_work work)
{
    TRY(interrupt_check());
    switch (work.kind) {
    case BACKEND_LAUNCH:
        return add_launch(at, work.launch);
    case BACKEND_COPY:
        return add_copy(owner, at, work.copy);
    case BACKEND_ELEMENTS:
        return add_elements(owner, at, work.elements);
    case BACKEND_FOREIGN:
        return ADD(cuGraphAddChildGraphNode, at, cuda_foreign_graph(work.foreign));
    default:
        return ADD(cuGraphAddEmptyNode, at);
    }
}

/* Whether the node is a programmatic launch that waits for one launch only, on a GPU and a driver that have such edges.
   Any other waits in full, which is always right. */
static bool starts_early(const cuda_context *owner, const backend_graph *graph, const backend_node *node)
{
    int major = 0;
    if (node->work.kind != BACKEND_LAUNCH || !node->work.launch->programmatic || node->edge_count != 1 ||
        graph->nodes[graph->edges[node->first_edge]].work.kind != BACKEND_LAUNCH)
        return false;
    driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, owner->ordinal);
    return major >= 9 && driver.cuGraphAddDependencies;
}

static status add_programmatic(place at, const backend_launch *launch)
{
    const CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                  .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    TRY(add_launch((place){.made = at.made, at.graph}, launch));
    return DRIVER(cuGraphAddDependencies, at.graph, at.after, at.made, &edge, 1);
}

typedef struct {
    CUcontext context;
    CUgraph graph;
    CUgraphExec *built;
    CUresult code;
} instantiation;

static void *instantiate(void *data)
{
    instantiation *job = data;
    job->code = driver.cuCtxSetCurrent(job->context);
    if (job->code == CUDA_SUCCESS)
        job->code = driver.cuGraphInstantiateWithFlags(job->built, job->graph, 0);
    return NULL;
}

/* Instantiates a graph on a short-lived thread. Once CUPTI 13.0 is loaded, it leaks 32 bytes for every later launch
   from a thread that has instantiated a graph. */
status cuda_graph_instantiate(cuda_context *owner, CUgraph graph, CUgraphExec *built)
{
    pthread_t thread;
    instantiation job = {owner->handle, graph, built, CUDA_SUCCESS};
    int error = pthread_create(&thread, NULL, instantiate, &job);
    if (error)
        return FAIL("cannot start a thread to build the graph: %s", strerror(error));
    pthread_join(thread, NULL);
    return driver_check(job.code, "cuGraphInstantiateWithFlags");
}

status cuda_graph_build(void *context, const backend_graph *wanted, void **built)
{
    CUgraph graph;
    TRY(DRIVER(cuGraphCreate, &graph, 0));
    MEMORY_AUTO CUgraphNode *nodes = memory_new(wanted->count, sizeof(CUgraphNode));
    MEMORY_AUTO CUgraphNode *after = memory_new(wanted->count, sizeof(CUgraphNode));
    status outcome = STATUS_OK;
    for (uint32_t i = 0; i < wanted->count && outcome == STATUS_OK; i++) {
        const backend_node *node = &wanted->nodes[i];
        for (uint32_t edge = 0; edge < node->edge_count; edge++)
            after[edge] = nodes[wanted->edges[node->first_edge + edge]];
        const place at = {&nodes[i], graph, after, node->edge_count};
        outcome = starts_early(context, wanted, node) ? add_programmatic(at, node->work.launch)
                                                      : add_work(context, at, node->work);
    }
    if (outcome == STATUS_OK)
        outcome = cuda_graph_instantiate(context, graph, (CUgraphExec *)built);
    driver.cuGraphDestroy(graph);
    return outcome;
}

status cuda_graph_launch(void *context, void *stream, void *built)
{
    return DRIVER(cuGraphLaunch, built, stream);
}

status cuda_graph_close(void *context, void *built)
{
    driver.cuGraphExecDestroy(built);
    return STATUS_OK;
}
