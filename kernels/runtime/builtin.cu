// gpulua's own kernels on a CUDA device: the one behind buffer:fill, :random and :equals, and a measurement's gate.
#include "elements.h"
#include "gate.h"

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

static __device__ uint64_t nanoseconds()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __device__ uint64_t next_tick(uint64_t before)
{
    uint64_t now;
    while ((now = nanoseconds()) == before)
        ;
    return now;
}

extern "C" __global__ void gpulua_gate(volatile gate_signals *signals, uint64_t limit)
{
    for (uint64_t end = nanoseconds() + limit; nanoseconds() < end;)
        if (signals->open)
            return;
    uint64_t first = next_tick(nanoseconds()), now = first, tick = ~0ULL;
    long long cycle = clock64();
    while (now - first < 50000) {
        uint64_t before = now;
        now = next_tick(before);
        tick = min(tick, now - before);
    }
    signals->clock = 1e9 * (double)(clock64() - cycle) / (double)(now - first);
    signals->tick = 1e-9 * (double)tick;
    signals->expired = 1;
}
