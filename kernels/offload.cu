// Heat spreading through a cube of n x n x n cells, which is stored with a border of one cold cell.

static __device__ size_t cell(int z, int y, int x, int n)
{
    return ((size_t)(z + 1) * (n + 2) + y + 1) * (n + 2) + x + 1;
}

// One step. The weights are for the cell itself and for its neighbours along x, y and z. The heater warms the floor.
extern "C" __global__ void spread(double *next, const double *now, const double *weights, const double *heater, int n)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    if (x >= n || y >= n)
        return;
    const size_t i = cell(z, y, x, n), row = n + 2, plane = row * row;
    next[i] = weights[0] * now[i] + weights[1] * (now[i - 1] + now[i + 1]) +
              weights[2] * (now[i - row] + now[i + row]) + weights[3] * (now[i - plane] + now[i + plane]) +
              (z == 0 ? heater[y * n + x] : 0);
}

// The heat of each vertical column, and the temperatures up the one in the middle.
extern "C" __global__ void survey(double *columns, double *axis, const double *now, int n)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    double sum = 0;
    for (int z = 0; z < n; z++) {
        sum += now[cell(z, y, x, n)];
        if (x == n / 2 && y == n / 2)
            axis[z] = now[cell(z, y, x, n)];
    }
    columns[y * n + x] = sum;
}
