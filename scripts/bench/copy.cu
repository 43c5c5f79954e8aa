// The kernel of the 16-point sweep, on every side.
extern "C" __global__ void copy(double *__restrict__ to, const double *__restrict__ from, size_t n)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        to[i] = from[i];
}
