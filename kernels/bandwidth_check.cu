// Plain references for bandwidth.cu, which share no code with it. T is a macro. Launch with any number of threads:
// each takes RUN adjacent elements at a time.

constexpr size_t RUN = 16;

template <typename F> static __device__ void for_each(size_t n, F visit)
{
    const size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x, threads = (size_t)gridDim.x * blockDim.x;
    for (size_t run = thread * RUN; run < n; run += threads * RUN)
        for (size_t i = run; i < run + RUN && i < n; i++)
            visit(i);
}

// Lowers *first to each offset where a is not b_factor * b + c_factor * c. The tolerance allows a fused multiply-add.
__global__ void find_wrong(unsigned long long *first, const T *a, const T *b, const T *c, T b_factor, T c_factor,
                           T tolerance, size_t n)
{
    for_each(n, [&](size_t i) {
        T expected = b_factor * b[i] + c_factor * c[i];
        if (!(fabs(a[i] - expected) <= tolerance * expected))
            atomicMin(first, (unsigned long long)i);
    });
}

__global__ void plain_dot(double *total, const T *b, const T *c, size_t n)
{
    double sum = 0;
    for_each(n, [&](size_t i) { sum += (double)b[i] * c[i]; });
    atomicAdd(total, sum);
}
