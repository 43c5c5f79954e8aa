// Kernels that do next to no work, for experiments on how work is started and ordered.

static __device__ long long nanoseconds()
{
#ifdef __CUDA_ARCH__
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
#else
    return clock64();
#endif
}

struct stamp {
    long long start, end, seen;
};

// One thread reads the datum, adds `step` to it unless that is 0, and stays for `duration` nanoseconds. A CPU dozes
// meanwhile, so that more of these can overlap than there are CPUs.
extern "C" __global__ void stay(stamp *own, volatile long long *datum, long long step, long long duration)
{
    const long long start = nanoseconds(), seen = *datum;
    if (step)
        *datum = seen + step;
    while (nanoseconds() - start < duration) {
#ifdef GPULUA_HOST
        __nanosleep(50000);
#endif
    }
    *own = {start, nanoseconds(), seen};
}

// Counts its launches.
extern "C" __global__ void tick(unsigned long long *count)
{
    atomicAdd(count, 1ULL);
}
