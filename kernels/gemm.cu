// The kernels of experiments/gemm.lua. Its reference and its portable kernel are in matmul.cu.
#ifndef GPULUA_HOST
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "matmul.cu"

// From [0, 1) to [-1, 1), exactly. With both signs a sum is small, so that a missing term shows.
template <class T> __global__ void centre(T *values, size_t count)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = (T)(2 * (double)values[i] - 1);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// A block works out 128 by 256 of c. One thread has the tensor memory accelerator fill a ring of stages, and each of
// two warpgroups multiplies 64 rows of them. A box is 128 bytes wide, the span of the swizzle.
constexpr int ROWS = 128, COLUMNS = 256, DEPTH = 64, STAGES = 4, BOX = 64, BAND = 16;
constexpr int A_BYTES = 2 * ROWS * DEPTH, BOX_BYTES = 2 * DEPTH * BOX, STAGE_BYTES = A_BYTES + 2 * DEPTH * COLUMNS;

static __device__ bool has_passed(unsigned barrier, unsigned parity)
{
    int passed;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
                 : "=r"(passed)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return passed;
}

// Tensor maps with other boxes would never complete a stage, so after some seconds it faults rather than hang.
static __device__ void await(unsigned barrier, unsigned parity)
{
    if (has_passed(barrier, parity))
        return;
    for (const long long end = clock64() + (1LL << 33); !has_passed(barrier, parity);)
        if (clock64() > end)
            __trap();
}

static __device__ void fetch(unsigned to, const CUtensorMap &from, int row, int column, unsigned barrier)
{
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
            to),
        "l"(&from), "r"(column), "r"(row), "r"(barrier)
        : "memory");
}

// Swizzled by 128 bytes, with 8 rows in 1024. `across` is the distance between boxes that lie side by side.
static __device__ uint64_t describe(unsigned address, unsigned across)
{
    return (address & 0x3FFFF) >> 4 | uint64_t{across >> 4} << 16 | uint64_t{1024 >> 4} << 32 | 1ULL << 62;
}

// clang-format off
#define EIGHT(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), \
                 "+f"(d[i + 4]), "+f"(d[i + 5]), "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56), \
             EIGHT(64), EIGHT(72), EIGHT(80), EIGHT(88), EIGHT(96), EIGHT(104), EIGHT(112), EIGHT(120)
#define TEN(n) "%" #n "0, %" #n "1, %" #n "2, %" #n "3, %" #n "4, %" #n "5, %" #n "6, %" #n "7, %" #n "8, %" #n "9, "
// The last operand says that b is row-major.
#define MULTIPLY(T, name) \
    static __device__ void multiply(const T *, float (&d)[128], uint64_t a, uint64_t b) \
    { \
        asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32." name "." name " {" \
                     TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
                     "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, 1, 1, 1, 0, 1;" \
                     : SUMS : "l"(a), "l"(b)); \
    }
MULTIPLY(__half, "f16")
MULTIPLY(__nv_bfloat16, "bf16")
// clang-format on

// n and k are multiples of 8. Reads past an edge give zeros.
template <class T>
__global__ void __launch_bounds__(288, 1)
    hopper(T *c, const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, int m, int n, int k)
{
    extern __shared__ char space[];
    __shared__ uint64_t barriers[2 * STAGES];
    const unsigned ring = (__cvta_generic_to_shared(space) + 1023) & ~1023U;
    const unsigned full = __cvta_generic_to_shared(barriers), empty = full + 8 * STAGES;
    // Blocks go down a band of rows before they go across, so those that run together share what they read.
    const int number = blockIdx.y % BAND * gridDim.x + blockIdx.x, first = blockIdx.y / BAND * BAND;
    const int height = min(BAND, gridDim.y - first), top = (first + number % height) * ROWS,
              left = number / height * COLUMNS;
    const int steps = (k - 1) / DEPTH + 1, group = threadIdx.x / 128;

    if (threadIdx.x < 2 * STAGES)
        asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async.shared::cta;" ::"r"(full + 8 * threadIdx.x),
                     "r"(threadIdx.x < STAGES ? 1 : 2)
                     : "memory");
    __syncthreads();

    if (group == 2) {
        for (int step = 0; step < steps && threadIdx.x == 256; step++) {
            const unsigned stage = step % STAGES, to = ring + stage * STAGE_BYTES, arrived = full + 8 * stage;
            await(empty + 8 * stage, ~(step / STAGES) & 1);
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(arrived), "r"(STAGE_BYTES)
                         : "memory");
            fetch(to, a, top, step * DEPTH, arrived);
            for (int box = 0; box < COLUMNS / BOX; box++)
                fetch(to + A_BYTES + box * BOX_BYTES, b, step * DEPTH, left + box * BOX, arrived);
        }
        return;
    }

    float d[128] = {};
    for (int step = 0; step < steps; step++) {
        const unsigned from = ring + step % STAGES * STAGE_BYTES;
        await(full + 8 * (step % STAGES), step / STAGES & 1);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int part = 0; part < DEPTH / 16; part++)
            multiply(c, d, describe(from + group * A_BYTES / 2 + part * 32, 16),
                     describe(from + A_BYTES + part * 16 * 128, BOX_BYTES));
        // This step stays in flight. The one before has finished, which frees its stage.
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (step > 0 && threadIdx.x % 128 == 0)
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty + 8 * ((step - 1) % STAGES)) : "memory");
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");

    // A thread has pairs of neighbours, in two rows that are 8 apart and in every eighth column.
    struct alignas(4) pair {
        T x, y;
    };
#pragma unroll
    for (int i = 0; i < 128; i += 2) {
        const int row = top + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i % 4 * 4,
                  column = left + i / 4 * 8 + threadIdx.x % 4 * 2;
        if (row < m && column < n)
            *(pair *)&c[(size_t)row * n + column] = {(T)d[i], (T)d[i + 1]};
    }
}

#endif
