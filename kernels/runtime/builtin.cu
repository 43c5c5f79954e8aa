// gpulua's own kernels on a CUDA device: those behind buffer:fill, :random, :equals and gpu.copy, and a measurement's
// gate. Without ELEMENTS_BASIC it has only the first, for the jobs that the basic one cannot do.
#include "copy.h"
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

#if ELEMENTS_BASIC
template <class Word> static __device__ void copy_words(const copy_job &job)
{
    const uint64_t in_run = job.run / sizeof(Word), count = copy_bytes(&job) / sizeof(Word);
    for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < count;
         i += (uint64_t)gridDim.x * blockDim.x) {
        char *to;
        const char *from;
        const uint64_t run = in_run == 1 ? i : i / in_run, word = i - run * in_run;
        copy_find_run(&job, run, &to, &from);
        ((Word *)to)[word] = ((const Word *)from)[word];
    }
}

extern "C" __global__ void gpulua_copy(const __grid_constant__ copy_job job)
{
    switch (copy_word(&job)) {
    case 16:
        return copy_words<uint4>(job);
    case 8:
        return copy_words<uint64_t>(job);
    case 4:
        return copy_words<uint32_t>(job);
    case 2:
        return copy_words<uint16_t>(job);
    default:
        return copy_words<uint8_t>(job);
    }
}

static __device__ uint64_t next_tick(uint64_t before)
{
    uint64_t now;
    while ((now = gpulua_nanoseconds()) == before)
        ;
    return now;
}

// Spins until the host opens the gate. After `limit` nanoseconds it measures the GPU's clocks instead, and ends.
extern "C" __global__ void gpulua_gate(volatile gate_signals *signals, uint64_t limit)
{
    const uint64_t MIN_GAP = 50000; // switching to another context and back takes several times as long
    uint64_t lost = 0;
    for (uint64_t seen = gpulua_nanoseconds(), end = seen + limit; seen < end;) {
        if (signals->open)
            return;
        uint64_t gap = gpulua_nanoseconds() - seen;
        lost += gap >= MIN_GAP ? gap : 0;
        seen += gap;
    }
    signals->lost = 1e-9 * (double)lost;
    uint64_t first = next_tick(gpulua_nanoseconds()), now = first, tick = ~0ULL;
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
#endif
