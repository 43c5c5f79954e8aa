// The STREAM kernels, for arrays of any length. T, float or double, is a macro.

enum operation { COPY, SCALE, ADD, TRIAD };

// 16 bytes, the widest access.
constexpr int WIDTH = 16 / sizeof(T);
struct __align__(16) packet
{
    T at[WIDTH];
};

template <operation OP> static __device__ __forceinline__ T apply(T b, T c, T scalar)
{
    return OP == COPY ? b : OP == SCALE ? scalar * b : OP == ADD ? b + c : b + scalar * c;
}

// A hinted load asks L2 to evict its line last. Every byte still comes from DRAM, which on an H100 is then 0.6% faster.
template <bool HINTED> static __device__ __forceinline__ packet load(const T *array, size_t i)
{
#if __CUDA_ARCH__ >= 800
    if (HINTED) {
        ulonglong2 bits;
        asm("{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy;"
            "  ld.global.nc.L2::cache_hint.v2.u64 {%0, %1}, [%2], policy; }"
            : "=l"(bits.x), "=l"(bits.y)
            : "l"((const packet *)array + i));
        return __builtin_bit_cast(packet, bits);
    }
#endif
    return ((const packet *)array)[i];
}

// Launch with one thread per packet, rounded up.
template <operation OP, bool HINTED = false>
__global__ void stream(T *__restrict__ a, const T *__restrict__ b, const T *__restrict__ c, T scalar, size_t n)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / WIDTH) {
        packet x = load<HINTED>(b, i), y = OP >= ADD ? load<HINTED>(c, i) : x;
        for (int k = 0; k < WIDTH; k++)
            x.at[k] = apply<OP>(x.at[k], y.at[k], scalar);
        ((packet *)a)[i] = x;
    } else {
        for (size_t at = i * WIDTH; at < n; at++)
            a[at] = apply<OP>(b[at], c[at], scalar);
    }
}

static __device__ __forceinline__ void add_block(double *total, double own)
{
#ifdef __CUDA_ARCH__
    __shared__ double warps[32];
    for (int distance = 16; distance > 0; distance /= 2)
        own += __shfl_down_sync(~0U, own, distance);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (unsigned warp = 1; warp < blockDim.x / 32; warp++)
            own += warps[warp];
        atomicAdd(total, own);
    }
#else
    // The host runs a block's threads in order, and a barrier there costs more than the loads.
    __shared__ double running;
    running = threadIdx.x == 0 ? own : running + own;
    if (threadIdx.x == blockDim.x - 1)
        atomicAdd(total, running);
#endif
}

// Adds the dot product to *total. Launch with one thread per DOT_PACKETS packets, rounded up, in blocks of whole warps.
__global__ void dot(double *total, const T *__restrict__ b, const T *__restrict__ c, size_t n)
{
    const size_t first = (size_t)blockIdx.x * blockDim.x * DOT_PACKETS + threadIdx.x, whole = n / WIDTH;
    double sum = 0;
    auto add = [&](size_t i) {
        packet x = ((const packet *)b)[i], y = ((const packet *)c)[i];
        T part = 0;
        for (int k = 0; k < WIDTH; k++)
            part += x.at[k] * y.at[k];
        sum += part;
    };
    if (first + (DOT_PACKETS - 1) * blockDim.x < whole) {
#pragma unroll
        for (int i = 0; i < DOT_PACKETS; i++)
            add(first + i * blockDim.x);
    } else {
        for (size_t i = first; i < whole; i += blockDim.x)
            add(i);
    }
    for (size_t at = whole * WIDTH; first == 0 && at < n; at++)
        sum += b[at] * c[at];

    add_block(total, sum);
}
