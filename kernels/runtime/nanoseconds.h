// gpulua's clock for kernels, under NVRTC and nvcc. The host device has it too.
#pragma once

// Returns the GPU's global timer.
inline __device__ long long gpulua_nanoseconds()
{
    long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
}
