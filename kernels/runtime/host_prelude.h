// Lets the system's C++ compiler build CUDA kernels for the host device. It precedes every source.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host_abi.h"

#define GPULUA_HOST 1
#define __global__ __attribute__((__used__, __aligned__(HOST_ABI_KERNEL_ALIGNMENT)))
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __block_size__(...) _Pragma("GCC error \"a required block size needs a CUDA device\"")
#define __cluster_dims__(...) _Pragma("GCC error \"a cluster needs a CUDA device\"")
#define __forceinline__ inline __attribute__((always_inline))
// Empty, because libstdc++ uses this word inside attributes.
#define __noinline__
#define __align__(n) __attribute__((aligned(n)))
// A CPU thread runs one block at a time. The linker points every `extern __shared__` array at gpulua_dynamic_shared.
#define __shared__ thread_local

#include "host_intrinsics.h"

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z)
    {
    }
};

static thread_local uint3 threadIdx, blockIdx;
static thread_local dim3 blockDim, gridDim;
static constexpr int warpSize = 32;

extern "C" {
__attribute__((visibility("hidden"), aligned(128))) thread_local char gpulua_dynamic_shared[HOST_ABI_SHARED_BYTES];
}

namespace gpulua
{

static thread_local host_abi_block *running;
static thread_local int votes;

template <unsigned... I> struct indices {
};

template <class T> inline T argument(const host_abi_block *block, unsigned index)
{
    return *reinterpret_cast<const T *>(block->arguments + block->offsets[index]);
}

template <class... A, unsigned... I>
static __forceinline__ void start_threads(void (*kernel)(A...), host_abi_block *block, indices<I...>)
{
    running = block;
    gridDim = dim3(block->grid[0], block->grid[1], block->grid[2]);
    blockDim = dim3(block->block[0], block->block[1], block->block[2]);
    blockIdx = {block->block_index[0], block->block_index[1], block->block_index[2]};
    // Without volatile the compiler merges two of these loads, and the wide load stalls on the store just before.
    volatile unsigned *next = block->next;
    while (next[2] < block->block[2]) {
        threadIdx = {next[0], next[1], next[2]};
        if ((next[0] = threadIdx.x + 1) == block->block[0]) {
            next[0] = 0;
            if (++next[1] == block->block[1]) {
                next[1] = 0;
                next[2]++;
            }
        }
        kernel(argument<A>(block, I)...);
    }
}

template <unsigned N, unsigned... I> struct count_to : count_to<N - 1, N - 1, I...> {
};
template <unsigned... I> struct count_to<0, I...> : indices<I...> {
};

} // namespace gpulua

template <class... A> static __forceinline__ void gpulua_run(void (*kernel)(A...), host_abi_block *block)
{
    gpulua::start_threads(kernel, block, gpulua::count_to<sizeof...(A)>());
}

static inline void __syncthreads()
{
    const uint3 self = threadIdx;
    gpulua::running->barrier();
    threadIdx = self;
}

static inline int __syncthreads_count(int predicate)
{
    gpulua::votes = 0;
    __syncthreads();
    gpulua::votes += predicate != 0;
    __syncthreads();
    const int count = gpulua::votes;
    __syncthreads();
    return count;
}

static inline int __syncthreads_or(int predicate)
{
    return __syncthreads_count(predicate) != 0;
}
static inline int __syncthreads_and(int predicate)
{
    return __syncthreads_count(!predicate) == 0;
}

#define GPULUA_WARP _Pragma("GCC error \"warp intrinsics need a CUDA device\"") 0
#define __activemask(...) GPULUA_WARP
#define __all_sync(...) GPULUA_WARP
#define __any_sync(...) GPULUA_WARP
#define __ballot_sync(...) GPULUA_WARP
#define __match_all_sync(...) GPULUA_WARP
#define __match_any_sync(...) GPULUA_WARP
#define __reduce_add_sync(...) GPULUA_WARP
#define __reduce_and_sync(...) GPULUA_WARP
#define __reduce_max_sync(...) GPULUA_WARP
#define __reduce_min_sync(...) GPULUA_WARP
#define __reduce_or_sync(...) GPULUA_WARP
#define __reduce_xor_sync(...) GPULUA_WARP
#define __shfl_down_sync(...) GPULUA_WARP
#define __shfl_sync(...) GPULUA_WARP
#define __shfl_up_sync(...) GPULUA_WARP
#define __shfl_xor_sync(...) GPULUA_WARP
#define __syncwarp(...) GPULUA_WARP
#define asm _Pragma("GCC error \"inline PTX needs a CUDA device\"") __asm__
