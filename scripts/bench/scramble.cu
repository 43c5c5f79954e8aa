// Gives gpulua and nvbench the same keys, on which a sort's time depends.
__global__ void scramble_keys(unsigned *keys)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned long long bits = (i + 1) * 0x9E3779B97F4A7C15ULL;
    keys[i] = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93ULL >> 32;
}

void scramble(unsigned *keys, int n, cudaStream_t stream)
{
    scramble_keys<<<n / 256, 256, 0, stream>>>(keys);
}
