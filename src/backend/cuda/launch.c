/* Launches on a CUDA device. */
#include <inttypes.h>
#include <string.h>

#include "backend/cuda/cuda.h"
#include "base/speed.h"

static unsigned list_attributes(const backend_launch *launch, CUlaunchAttribute *attributes)
{
    unsigned count = 0;
    const unsigned *cluster = launch->cluster;
    if (cluster[0])
        attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                  .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (launch->cooperative)
        attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (launch->carveout)
        attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                                  .value.sharedMemCarveout = launch->carveout - 1U};
    if (launch->programmatic)
        attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                  .value.programmaticStreamSerializationAllowed = 1};
    for (size_t i = 0; launch->further && i < launch->further->count; i++) {
        attributes[count] = (CUlaunchAttribute){(CUlaunchAttributeID)launch->further->items[i].id};
        memcpy(&attributes[count++].value, launch->further->items[i].value, sizeof attributes->value);
    }
    return count;
}

RARE static void add_attributes(const backend_launch *launch, CUlaunchAttribute *attributes, CUlaunchConfig *to)
{
    to->attrs = attributes;
    to->numAttrs = list_attributes(launch, attributes);
    if (launch->counts_clusters) {
        to->gridDimX /= launch->cluster[0];
        to->gridDimY /= launch->cluster[1];
        to->gridDimZ /= launch->cluster[2];
    }
}

CUlaunchConfig cuda_launch_configure(const backend_launch *launch, void *stream, CUlaunchAttribute *attributes)
{
    const unsigned *grid = launch->grid, *block = launch->block;
    CUlaunchConfig made = {grid[0], grid[1], grid[2], block[0], block[1], block[2], launch->shared, .hStream = stream};
    if (launch->cluster[0] | launch->cooperative | launch->programmatic | launch->carveout | (uintptr_t)launch->further)
        add_attributes(launch, attributes, &made);
    return made;
}

static uint64_t volume(const unsigned extents[3])
{
    return (uint64_t)extents[0] * extents[1] * extents[2];
}

static status count_in_clusters(const cuda_context *owner, const backend_launch *launch, uint64_t *blocks)
{
    enum { PORTABLE_SIZE = 8 };
    int able, clusters = 0;
    uint64_t size = volume(launch->cluster);
    TRY(DRIVER(cuDeviceGetAttribute, &able, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, owner->ordinal));
    if (!able)
        return FAIL_AS(STATUS_UNAVAILABLE, "a cluster needs a GPU of compute capability 9.0 or later");
    if (size > PORTABLE_SIZE)
        TRY(DRIVER(cuFuncSetAttribute, launch->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    CUlaunchAttribute attributes[CUDA_MAX_ATTRIBUTES];
    CUlaunchConfig configuration = cuda_launch_configure(launch, NULL, attributes);
    configuration.numAttrs = 1;
    CUresult code = driver.cuOccupancyMaxActiveClusters(&clusters, launch->function, &configuration);
    if (code == CUDA_ERROR_INVALID_CLUSTER_SIZE || (code == CUDA_SUCCESS && clusters == 0))
        return FAIL("a cluster of %" PRIu64
                    " blocks of %s does not fit on this %s; every GPU with clusters has room for %d",
                    size, launch->name, owner->green.handle ? "share of the GPU" : "GPU", PORTABLE_SIZE);
    *blocks = size * (uint64_t)clusters;
    return driver_check(code, "cuOccupancyMaxActiveClusters");
}

static status count_singly(cuda_context *owner, const backend_launch *launch, uint64_t *blocks)
{
    int each;
    TRY(cuda_kernel_occupancy(owner, launch->function, (int)volume(launch->block), launch->shared, &each));
    *blocks = (uint64_t)each * (uint64_t)owner->sm_count;
    return STATUS_OK;
}

/* Checks clusters and cooperative launches. The driver would refuse them only later, and would give no numbers. */
status cuda_launch_check(void *context, const backend_launch *launch)
{
    cuda_context *owner = context;
    uint64_t resident = 0;
    TRY(launch->cluster[0] ? count_in_clusters(owner, launch, &resident) : count_singly(owner, launch, &resident));
    if (launch->cooperative && volume(launch->grid) > resident)
        return FAIL("a cooperative launch has all its blocks on the GPU at once: the grid has %" PRIu64 ", and %" PRIu64
                    " of %s fit",
                    volume(launch->grid), resident, launch->name);
    return STATUS_OK;
}

RARE static status fail_launch(CUresult code, const backend_launch *launch)
{
    int version;
    if (launch->carveout && driver.cuDriverGetVersion(&version) == CUDA_SUCCESS && version < 12050)
        return FAIL_AS(STATUS_UNAVAILABLE, "carveout needs a driver for CUDA 12.5 or later");
    return driver_fail(code, "cuLaunchKernelEx");
}

/* Launches with cuLaunchKernelEx and the arguments in one block, which is the quickest of the driver's ways. */
HOT status cuda_launch(void *context, void *stream, const backend_launch *launch)
{
    CUlaunchAttribute attributes[CUDA_MAX_ATTRIBUTES];
    const CUlaunchConfig configuration = cuda_launch_configure(launch, stream, attributes);
    void *arguments[] = CUDA_ARGUMENTS(launch); // NOLINT(performance-no-int-to-ptr)
    CUresult code = driver.cuLaunchKernelEx(&configuration, launch->function, NULL, launch->bytes ? arguments : NULL);
    return code == CUDA_SUCCESS ? STATUS_OK : fail_launch(code, launch);
}
