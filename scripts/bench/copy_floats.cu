// The copy whose counters of time and of rates are held against ncu's.
extern "C" __global__ void copy(float *__restrict__ to, const float *__restrict__ from, size_t n)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        to[i] = from[i];
}
