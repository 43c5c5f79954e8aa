// Two ways to sum an array, as host functions with one signature: a hand-written reduction, and CUB's.
#include <cub/device/device_reduce.cuh>

constexpr int BLOCK = 512, MAX_BLOCKS = 1024;

template <class T> __device__ T warp_sum(T value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xFFFFFFFF, value, distance);
    return value;
}

// Each block sums a share of the array, 16 bytes at a load. The array must be aligned for that.
template <class T> __global__ void __launch_bounds__(BLOCK) block_sums(const T *in, T *out, size_t n)
{
    constexpr int WIDTH = 16 / sizeof(T);
    struct alignas(16) vector {
        T lanes[WIDTH];
    };
    const size_t first = (size_t)blockIdx.x * BLOCK + threadIdx.x;
    T sum = first < n % WIDTH ? in[n - 1 - first] : 0;
#pragma unroll 4
    for (size_t i = first; i < n / WIDTH; i += (size_t)gridDim.x * BLOCK) {
        const vector loaded = reinterpret_cast<const vector *>(in)[i];
        for (T lane : loaded.lanes)
            sum += lane;
    }
    __shared__ T warps[BLOCK / 32];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = warp_sum(threadIdx.x < BLOCK / 32 ? warps[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

template <class T> cudaError_t by_hand(const T *in, T *out, size_t n, void *scratch, size_t bytes, cudaStream_t stream)
{
    const size_t wanted = n * sizeof(T) / (64 * BLOCK) + 1, blocks = wanted < MAX_BLOCKS ? wanted : MAX_BLOCKS;
    if (bytes < blocks * sizeof(T))
        return cudaErrorInvalidValue;
    block_sums<<<blocks, BLOCK, 0, stream>>>(in, (T *)scratch, n);
    block_sums<<<1, BLOCK, 0, stream>>>((const T *)scratch, out, blocks);
    return cudaSuccess;
}

template <class T> cudaError_t with_cub(const T *in, T *out, size_t n, void *scratch, size_t bytes, cudaStream_t stream)
{
    return cub::DeviceReduce::Sum(scratch, bytes, in, out, n, stream);
}
