// c = a x b, for row-major matrices of any size: a is m by k, and b is k by n.

// The reference: one thread to an element, summing in a wider type.
template <class Sum, class T = float> __global__ void plain(T *c, const T *a, const T *b, int m, int n, int k)
{
    const size_t column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || column >= n)
        return;
    Sum sum = 0;
    for (size_t term = 0; term < k; term++)
        sum += (Sum)a[row * k + term] * (Sum)b[term * n + column];
    c[row * n + column] = (T)sum;
}

// Where a thread's element lies along one side of the tile. Its elements come in runs of up to four, which one load
// fetches, and neighbouring threads have neighbouring runs, which lie in different banks.
template <int WORK, int THREADS> static __device__ int place(int thread, int element)
{
    constexpr int RUN = WORK % 4 == 0 ? 4 : WORK % 2 == 0 ? 2 : 1;
    return (element / RUN * THREADS + thread) * RUN + element % RUN;
}

template <class T> struct widened {
    using type = float;
};
template <> struct widened<double> {
    using type = double;
};

// Each matrix has fewer than 2^31 elements. UNROLL_K terms make one turn of the inner loop. MIN_BLOCKS, unless it is 0,
// has the compiler leave registers for that many blocks on a multiprocessor. With PREFETCH, the next tiles are on their
// way into registers while the present ones are multiplied.
template <int TILE_M, int TILE_N, int TILE_K, int WORK_M, int WORK_N, class T = float, int UNROLL_K = TILE_K,
          int MIN_BLOCKS = 0, bool PREFETCH = false>
__global__ void __launch_bounds__(TILE_M / WORK_M * (TILE_N / WORK_N), MIN_BLOCKS)
    tiled(T *__restrict__ c, const T *__restrict__ a, const T *__restrict__ b, int m, int n, int k)
{
    using Sum = typename widened<T>::type;
    constexpr int ACROSS = TILE_N / WORK_N, DOWN = TILE_M / WORK_M, THREADS = ACROSS * DOWN;
    // a's tile is transposed, and padded so that the transposing stores spread over the banks.
    __shared__ __align__(16) Sum of_a[TILE_K][TILE_M + 4];
    __shared__ __align__(16) Sum of_b[TILE_K][TILE_N];
    const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * TILE_M, left = blockIdx.x * TILE_N;
    Sum sums[WORK_M][WORK_N] = {};

    // A thread's share of the two tiles that begin at a term.
    constexpr int A_LOADS = (TILE_M * TILE_K - 1) / THREADS + 1, B_LOADS = (TILE_K * TILE_N - 1) / THREADS + 1;
    Sum from_a[A_LOADS], from_b[B_LOADS];
    const auto fetch = [&](int first) {
#pragma unroll
        for (int load = 0; load < A_LOADS; load++) {
            const unsigned i = load * THREADS + y * ACROSS + x, row = i / TILE_K, term = i % TILE_K;
            from_a[load] = top + row < m && first + term < k ? (Sum)a[(top + row) * k + first + term] : 0;
        }
#pragma unroll
        for (int load = 0; load < B_LOADS; load++) {
            const unsigned i = load * THREADS + y * ACROSS + x, term = i / TILE_N, j = i % TILE_N;
            from_b[load] = first + term < k && left + j < n ? (Sum)b[(first + term) * n + left + j] : 0;
        }
    };

    if (PREFETCH)
        fetch(0);
    for (int first = 0; first < k; first += TILE_K) {
        if (!PREFETCH)
            fetch(first);
#pragma unroll
        for (int load = 0; load < A_LOADS; load++) {
            const unsigned i = load * THREADS + y * ACROSS + x;
            if (TILE_M * TILE_K % THREADS == 0 || i < TILE_M * TILE_K)
                of_a[i % TILE_K][i / TILE_K] = from_a[load];
        }
#pragma unroll
        for (int load = 0; load < B_LOADS; load++) {
            const unsigned i = load * THREADS + y * ACROSS + x;
            if (TILE_K * TILE_N % THREADS == 0 || i < TILE_K * TILE_N)
                of_b[i / TILE_N][i % TILE_N] = from_b[load];
        }
        __syncthreads();
        if (PREFETCH)
            fetch(first + TILE_K);
#pragma unroll UNROLL_K
        for (int term = 0; term < TILE_K; term++)
#pragma unroll
            for (int i = 0; i < WORK_M; i++)
#pragma unroll
                for (int j = 0; j < WORK_N; j++)
                    sums[i][j] += of_a[term][place<WORK_M, DOWN>(y, i)] * of_b[term][place<WORK_N, ACROSS>(x, j)];
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < WORK_M; i++)
#pragma unroll
        for (int j = 0; j < WORK_N; j++) {
            const int row = top + place<WORK_M, DOWN>(y, i), column = left + place<WORK_N, ACROSS>(x, j);
            if (row < m && column < n)
                c[row * n + column] = (T)sums[i][j];
        }
}
