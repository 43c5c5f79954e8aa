/* Launches on a CUDA device. */
#include <inttypes.h>

#include "backend/cuda/cuda.h"

unsigned cuda_launch_attributes(const backend_launch *launch, CUlaunchAttribute *attributes)
{
    unsigned count = 0;
    const unsigned *cluster = launch->cluster;
    if (cluster[0])
        attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                  .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (launch->cooperative)
        attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return count;
}

static CUlaunchConfig configure(const backend_launch *launch, void *stream, CUlaunchAttribute *attributes)
{
    const unsigned *grid = launch->grid, *block = launch->block;
    unsigned count = cuda_launch_attributes(launch, attributes);
    return (CUlaunchConfig){
        grid[0], grid[1], grid[2], block[0], block[1], block[2], launch->shared, stream, count ? attributes : NULL,
        count};
}

static uint64_t volume(const unsigned extents[3])
{
    return (uint64_t)extents[0] * extents[1] * extents[2];
}

static status count_in_clusters(int ordinal, const backend_launch *launch, uint64_t *blocks)
{
    enum { PORTABLE_SIZE = 8 };
    int able, clusters = 0;
    uint64_t size = volume(launch->cluster);
    TRY(DRIVER(cuDeviceGetAttribute, &able, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, ordinal));
    if (!able)
        return FAIL_AS(STATUS_UNAVAILABLE, "a cluster needs a GPU of compute capability 9.0 or later");
    if (size > PORTABLE_SIZE)
        TRY(DRIVER(cuFuncSetAttribute, launch->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    CUlaunchAttribute attributes[CUDA_MAX_ATTRIBUTES];
    CUlaunchConfig configuration = configure(launch, NULL, attributes);
    configuration.numAttrs = 1;
    CUresult code = driver.cuOccupancyMaxActiveClusters(&clusters, launch->function, &configuration);
    if (code == CUDA_ERROR_INVALID_CLUSTER_SIZE || (code == CUDA_SUCCESS && clusters == 0))
        return FAIL("a cluster of %" PRIu64
                    " blocks of %s does not fit on this GPU; every GPU with clusters has room for %d",
                    size, launch->name, PORTABLE_SIZE);
    *blocks = size * (uint64_t)clusters;
    return driver_check(code, "cuOccupancyMaxActiveClusters");
}

static status count_singly(cuda_context *owner, const backend_launch *launch, uint64_t *blocks)
{
    int each, processors;
    TRY(cuda_kernel_occupancy(owner, launch->function, (int)volume(launch->block), launch->shared, &each));
    TRY(DRIVER(cuDeviceGetAttribute, &processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, owner->ordinal));
    *blocks = (uint64_t)each * (uint64_t)processors;
    return STATUS_OK;
}

/* Checks clusters and cooperative launches. The driver would refuse them only later, and would give no numbers. */
status cuda_launch_check(void *context, const backend_launch *launch)
{
    cuda_context *owner = context;
    uint64_t resident = 0;
    TRY(launch->cluster[0] ? count_in_clusters(owner->ordinal, launch, &resident)
                           : count_singly(owner, launch, &resident));
    if (launch->cooperative && volume(launch->grid) > resident)
        return FAIL("a cooperative launch has all its blocks on the GPU at once: the grid has %" PRIu64 ", and %" PRIu64
                    " of %s fit",
                    volume(launch->grid), resident, launch->name);
    return STATUS_OK;
}

/* Launches with cuLaunchKernelEx and the arguments in one block, which is the quickest of the driver's ways. */
status cuda_launch(void *context, void *stream, const backend_launch *launch)
{
    CUlaunchAttribute attributes[CUDA_MAX_ATTRIBUTES];
    const CUlaunchConfig configuration = configure(launch, stream, attributes);
    void *arguments[] = CUDA_ARGUMENTS(launch); // NOLINT(performance-no-int-to-ptr)
    return DRIVER(cuLaunchKernelEx, &configuration, launch->function, NULL, launch->bytes ? arguments : NULL);
}
