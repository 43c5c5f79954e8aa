// The kernel behind buffer:fill, :random and :equals on a CUDA device.
#include "elements.h"

extern "C" __global__ void gpulua_elements(const __grid_constant__ elements_job job)
{
    elements_verdict found = {~0ULL, 0, 0};
    uint64_t thread = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    elements_visit(&job, thread, job.count * job.length, (uint64_t)gridDim.x * blockDim.x, &found);
    if (found.count) {
        atomicMin(&job.verdict->first, found.first);
        atomicAdd(&job.verdict->count, found.count);
        atomicMax(&job.verdict->largest, found.largest);
    }
}
