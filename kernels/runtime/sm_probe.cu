// Finds the multiprocessors on which a context's kernels really run.
#include "sm_probe.h"

// Each block stays for a moment, so that the blocks after it have to go to other multiprocessors.
extern "C" __global__ void gpulua_sm_probe(sm_probe_marks *marks)
{
    const long long STAY_NANOSECONDS = 5000;
    unsigned id;
    asm("mov.u32 %0, %%smid;" : "=r"(id));
    if (threadIdx.x == 0 && id < SM_PROBE_MAX_IDS)
        marks->seen[id] = 1;
    for (long long end = gpulua_nanoseconds() + STAY_NANOSECONDS; gpulua_nanoseconds() < end;)
        ;
}
