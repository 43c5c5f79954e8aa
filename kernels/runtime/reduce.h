// The body of the kernels of buffer:sum, :min and :max. It follows packets.h, and the Lua half adds the kernels.
// The order of the operations depends only on the type and the count, so every device and address gives the same bits.
namespace gpulua_data
{

// Each operation has `start`, a value that changes no result, and `widen`, which prepares an element for a packet's
// result.
struct sum {
    template <class T> static __device__ int start(const T *)
    {
        return 0;
    }
    template <class V> static __device__ auto widen(V value)
    {
        if constexpr (is_floating<V>)
            return (double)value;
        else if constexpr (sizeof value < 4)
            return (int)value;
        else
            return (i64)value;
    }
    template <class V> static __device__ V of(V a, V b)
    {
        if constexpr (is_floating<V>)
            return a + b;
        else
            return (V)((u64)a + (u64)b);
    }
};

// A NaN wins, so that an element that was never written shows.
template <bool MAX> struct extreme {
    template <class T> static __device__ auto start(const T *data)
    {
        return value_of(data[0]);
    }
    template <class V> static __device__ auto widen(V value)
    {
        return +value;
    }
    template <class V> static __device__ V of(V a, V b)
    {
        return (MAX ? b > a : b < a) || b != b ? b : a;
    }
};
using min = extreme<false>;
using max = extreme<true>;

// Stores the result of a block's threads in `*out`: a tree within each warp, and then the warps in order.
template <class Op, int BLOCK, class Result> __device__ inline void reduce_block(Result own, Result *out)
{
    __shared__ Result lanes[BLOCK];
#ifdef __CUDA_ARCH__
    for (int distance = 16; distance > 0; distance /= 2)
        own = Op::of(own, __shfl_down_sync(~0U, own, distance));
    if (threadIdx.x % 32 == 0)
        lanes[threadIdx.x] = own;
    __syncthreads();
#else
    lanes[threadIdx.x] = own; // the host runs a block's threads in order, so the last one needs no barrier
    for (int distance = 16; threadIdx.x % 32 == 31 && distance > 0; distance /= 2)
        for (unsigned lane = threadIdx.x - 31; lane % 32 < distance; lane++)
            lanes[lane] = Op::of(lanes[lane], lanes[lane + distance]);
#endif
    if (threadIdx.x != BLOCK - 1)
        return;
    own = lanes[0];
    for (int lane = 32; lane < BLOCK; lane += 32)
        own = Op::of(own, lanes[lane]);
    *out = own;
}

// Stores each block's result in `results`. The blocks take turns at tiles of PACKETS packets of 16 bytes per thread.
template <class Op, int BLOCK, int PACKETS, class T, class Result>
__device__ inline void reduce(const T *data, i64 count, Result *results)
{
    constexpr int WIDTH = 16 / sizeof(T), STEP = BLOCK * WIDTH;
    Result own = Op::start(data);
    i64 first = (i64)blockIdx.x * STEP * PACKETS + threadIdx.x * WIDTH;
    for (; first + (PACKETS - 1) * STEP + WIDTH <= count; first += (i64)gridDim.x * STEP * PACKETS) {
        packet<T, WIDTH> loaded[PACKETS];
#pragma unroll
        for (int p = 0; p < PACKETS; p++)
            loaded[p].load(data + first + p * STEP, loaded[p].is_aligned(data));
#pragma unroll
        for (int p = 0; p < PACKETS; p++) {
            auto part = Op::widen(value_of(loaded[p].at[0]));
#pragma unroll
            for (int k = 1; k < WIDTH; k++)
                part = Op::of(part, Op::widen(value_of(loaded[p].at[k])));
            own = Op::of(own, (Result)part);
        }
    }
#pragma unroll 1
    for (; first < count; first += STEP)
#pragma unroll 1
        for (i64 i = first; i < first + WIDTH && i < count; i++)
            own = Op::of(own, (Result)value_of(data[i]));
    reduce_block<Op, BLOCK>(own, results + blockIdx.x);
}

} // namespace gpulua_data
