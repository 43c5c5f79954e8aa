// Kernels that do next to no work, for experiments on how work is started and ordered.

struct stamp {
    long long start, end, seen;
};

// One thread reads the datum, adds `step` to it unless that is 0, and stays for `duration` nanoseconds. A CPU dozes
// meanwhile, so that more of these can overlap than there are CPUs.
extern "C" __global__ void stay(stamp *own, volatile long long *datum, long long step, long long duration)
{
    const long long start = gpulua_nanoseconds(), seen = *datum;
    if (step)
        *datum = seen + step;
    while (gpulua_nanoseconds() - start < duration) {
#ifdef GPULUA_HOST
        __nanosleep(50000);
#endif
    }
    *own = {start, gpulua_nanoseconds(), seen};
}

// Counts its launches.
extern "C" __global__ void tick(unsigned long long *count)
{
    atomicAdd(count, 1ULL);
}
