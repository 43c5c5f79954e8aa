/* Finds the block that a kernel without PTX requires. The driver has no attribute for it, but refuses a graph node with
   any other block. The nodes never run. */
#include "backend/cuda/cuda.h"
#include "compile/signature.h"

enum { MAX_THREADS = 1024, MAX_DEPTH = 64, WARP = 32 };

typedef struct {
    CUgraph graph;
    CUDA_KERNEL_NODE_PARAMS node;
} probe;

static bool accepts(probe *self, unsigned x, unsigned y, unsigned z)
{
    CUgraphNode made;
    self->node.blockDimX = x;
    self->node.blockDimY = y;
    self->node.blockDimZ = z;
    return driver.cuGraphAddKernelNode(&made, self->graph, NULL, 0, &self->node) == CUDA_SUCCESS;
}

/* Tries the blocks whose width is a multiple of `step`, and leaves the accepted one in the node. The driver always
   accepts a block of one thread, which it takes to mean the required one. */
static bool search(probe *self, unsigned step)
{
    for (unsigned z = 1; z <= MAX_DEPTH; z++)
        for (unsigned y = 1; y * z <= MAX_THREADS; y++)
            for (unsigned x = step; x * y * z <= MAX_THREADS; x += step)
                if (x * y * z > 1 && accepts(self, x, y, z))
                    return true;
    return false;
}

/* A grid of one is not a whole cluster, unless it counts clusters. */
static bool counts_clusters(CUfunction function, const unsigned block[3], const int64_t cluster[3])
{
    int fitting;
    CUlaunchAttribute size = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                              .value.clusterDim = {(unsigned)cluster[0], (unsigned)cluster[1], (unsigned)cluster[2]}};
    const CUlaunchConfig one = {1, 1, 1, block[0], block[1], block[2], .attrs = &size, .numAttrs = 1};
    return cluster[0] && driver.cuOccupancyMaxActiveClusters(&fitting, function, &one) == CUDA_SUCCESS;
}

status cuda_kernel_block(void *context, void *function, const backend_kernel_facts *facts,
                         backend_required_block *found)
{
    static char zeros[SIGNATURE_MAX_BYTES];
    MEMORY_AUTO void **arguments = memory_new(sizeof zeros, sizeof(void *)); /* their number is not known yet */
    for (size_t i = 0; i < sizeof zeros; i++)
        arguments[i] = zeros;
    const int64_t *grid = facts->cluster[0] ? facts->cluster : (const int64_t[]){1, 1, 1};
    probe self = {
        .node = {function, (unsigned)grid[0], (unsigned)grid[1], (unsigned)grid[2], .kernelParams = arguments}};
    TRY(DRIVER(cuGraphCreate, &self.graph, 0));
    if (facts->max_threads > 1 && accepts(&self, 1, 1, 1) && !(accepts(&self, 2, 1, 1) && accepts(&self, 1, 2, 1))) {
        bool several = search(&self, WARP) || search(&self, 1);
        found->block[0] = several ? self.node.blockDimX : 1;
        found->block[1] = several ? self.node.blockDimY : 1;
        found->block[2] = several ? self.node.blockDimZ : 1;
        found->counts_clusters = counts_clusters(function, found->block, facts->cluster);
    }
    driver.cuGraphDestroy(self.graph);
    return STATUS_OK;
}
