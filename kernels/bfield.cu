// Reads a magnetic field map along a path, and adds what it finds to eight checksums.
// The script defines NR, NZ, R_MIN, R_MAX, Z_MIN and Z_MAX.

struct cell {
    float r, z, Br, Bz, dBrdr, dBzdr, dBrdz, dBzdz;
};

// The point at i/n of the r range and j/n of the z range, and the field of the cell below it. The added half makes
// the rounded product fall in the same cell as exact arithmetic would.
static __device__ __forceinline__ cell look_up(const cell *map, double i, double j, double per_access)
{
    int ir = (int)((i * (NR - 1) + 0.5) * per_access), iz = (int)((j * (NZ - 1) + 0.5) * per_access);
    cell found = map[iz * NR + ir];
    found.r = (float)(R_MIN + (R_MAX - R_MIN) * (i * per_access));
    found.z = (float)(Z_MIN + (Z_MAX - Z_MIN) * (j * per_access));
    return found;
}

static __device__ __forceinline__ void add_to(float *sums, cell found)
{
    sums[0] += found.r;
    sums[1] += found.z;
    sums[2] += found.Br;
    sums[3] += found.Bz;
    sums[4] += found.dBrdr;
    sums[5] += found.dBzdr;
    sums[6] += found.dBrdz;
    sums[7] += found.dBzdz;
}

// For one thread. The sums might overlap the map, for all that the compiler knows, so each access goes to memory.
__global__ void sums_in_memory(const cell *map, unsigned n, float *sums)
{
    const double per_access = 1.0 / n;
    for (unsigned i = 0; i < n; i++)
        add_to(sums, look_up(map, i, i, per_access));
}

// For any grid, in blocks of 1 or BLOCK threads. Access k is at k * r_stride along r and k * z_stride along z, modulo
// n. Strides that are coprime to n visit every r and z once, in another order and pairing, which leaves the sums alone.
__global__ void sums_in_registers(const cell *__restrict__ map, unsigned n, unsigned r_stride, unsigned z_stride,
                                  double *sums)
{
    const double per_access = 1.0 / n;
    const uint64_t first = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    const unsigned r_step = threads * r_stride % n, z_step = threads * z_stride % n;
    unsigned i = first * r_stride % n, j = first * z_stride % n;
    double own[8] = {};
    const unsigned share = (n + threads - 1 - first) / threads;
    float recent[8] = {};
    auto access = [&]() __attribute__((always_inline))
    {
        add_to(recent, look_up(map, i, j, per_access));
        i = min(i + r_step, i + r_step - n);
        j = min(j + z_step, j + z_step - n);
    };
    // A short run of floats cannot drift, and saves most of the conversions to double, which are slow on a GPU.
    constexpr unsigned RUN = 8;
    for (unsigned k = 0; k < share; k += RUN) {
        if (share - k >= RUN) {
#pragma unroll
            for (unsigned step = 0; step < RUN; step++)
                access();
        } else {
            for (unsigned step = k; step < share; step++)
                access();
        }
        for (int sum = 0; sum < 8; sum++) {
            own[sum] += recent[sum];
            recent[sum] = 0;
        }
    }

    __shared__ double all[8][BLOCK + 1];
    for (int sum = 0; sum < 8; sum++)
        all[sum][threadIdx.x] = own[sum];
    __syncthreads();
    for (unsigned sum = threadIdx.x; sum < 8; sum += blockDim.x) {
        double total = 0;
        for (unsigned thread = 0; thread < blockDim.x; thread++)
            total += all[sum][thread];
        atomicAdd(&sums[sum], total);
    }
}
