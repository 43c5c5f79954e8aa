// c = a x b, for square row-major matrices of any size.

// The reference: one thread to an element, summing in a wider type.
template <class Sum> __global__ void plain(float *c, const float *a, const float *b, int n)
{
    const size_t column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n)
        return;
    Sum sum = 0;
    for (size_t k = 0; k < n; k++)
        sum += (Sum)a[row * n + k] * b[k * n + column];
    c[row * n + column] = (float)sum;
}

// Where a thread's element lies along one side of the tile. Its elements come in runs of up to four, which one load
// fetches, and neighbouring threads have neighbouring runs, which lie in different banks.
template <int WORK, int THREADS> static __device__ int place(int thread, int element)
{
    constexpr int RUN = WORK % 4 == 0 ? 4 : WORK % 2 == 0 ? 2 : 1;
    return (element / RUN * THREADS + thread) * RUN + element % RUN;
}

template <int TILE_M, int TILE_N, int TILE_K, int WORK_M, int WORK_N>
__global__ void __launch_bounds__(TILE_M / WORK_M * (TILE_N / WORK_N))
    tiled(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b, int n)
{
    constexpr int ACROSS = TILE_N / WORK_N, DOWN = TILE_M / WORK_M, THREADS = ACROSS * DOWN;
    // a's tile is transposed, and padded so that the transposing stores spread over the banks.
    __shared__ __align__(16) float of_a[TILE_K][TILE_M + 4];
    __shared__ __align__(16) float of_b[TILE_K][TILE_N];
    const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    float sums[WORK_M][WORK_N] = {};

    for (int first = 0; first < n; first += TILE_K) {
#pragma unroll
        for (int done = 0; done < TILE_M * TILE_K; done += THREADS) {
            const unsigned i = done + y * ACROSS + x, m = i / TILE_K, k = i % TILE_K;
            if (TILE_M * TILE_K % THREADS == 0 || m < TILE_M)
                of_a[k][m] = top + m < n && first + k < n ? a[(top + m) * n + first + k] : 0;
        }
#pragma unroll
        for (int done = 0; done < TILE_K * TILE_N; done += THREADS) {
            const unsigned i = done + y * ACROSS + x, k = i / TILE_N, j = i % TILE_N;
            if (TILE_K * TILE_N % THREADS == 0 || k < TILE_K)
                of_b[k][j] = first + k < n && left + j < n ? b[(first + k) * n + left + j] : 0;
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE_K; k++)
#pragma unroll
            for (int i = 0; i < WORK_M; i++)
#pragma unroll
                for (int j = 0; j < WORK_N; j++)
                    sums[i][j] += of_a[k][place<WORK_M, DOWN>(y, i)] * of_b[k][place<WORK_N, ACROSS>(x, j)];
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < WORK_M; i++)
#pragma unroll
        for (int j = 0; j < WORK_N; j++) {
            const int row = top + place<WORK_M, DOWN>(y, i), column = left + place<WORK_N, ACROSS>(x, j);
            if (row < n && column < n)
                c[row * n + column] = sums[i][j];
        }
}
