// A kernel of four arguments that takes no time, for the cost of launching it.
extern "C" __global__ void touch(double *a, const double *b, const double *c, int n)
{
    if (threadIdx.x < n)
        a[threadIdx.x] = b[threadIdx.x] + c[threadIdx.x];
}
