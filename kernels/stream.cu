// Memory-bandwidth kernels.

// Launch with one thread per element.
template <typename T>
__global__ void triad(T *__restrict__ a, const T *__restrict__ b, const T *__restrict__ c, T scalar, size_t n)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] = b[i] + scalar * c[i];
}

// Any grid will do, and one thread per 16 bytes is the quickest. On Hopper plain 16-byte accesses are as fast as any
// unrolled or bulk copy, and streaming hints are slower.
extern "C" __global__ void copy_bytes(uint4 *__restrict__ to, const uint4 *__restrict__ from, size_t bytes)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (; i < bytes / 16; i += (size_t)gridDim.x * blockDim.x)
        to[i] = from[i];
    for (size_t at = 16 * i; at < bytes; at++)
        ((unsigned char *)to)[at] = ((const unsigned char *)from)[at];
}
