// A program to record: slow_start SECONDS. It starts up for that long, and then runs each of its kernels many times
// back to back. It prints how long the first launch on 200 MB of random data took, with its wait.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

constexpr int LARGE = 25000000, SMALL = 1 << 18, BLOCK = 256, LAUNCHES = 200;

__global__ void randomise(int n, float *x)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i] = sinf(i * 12.9898f);
}

__global__ void blend(int n, const float *x, float *y)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 0.5f * y[i] + x[i];
}

__global__ void negate(int n, const float *x, float *y)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = -x[i];
}

static int blocks(int n)
{
    return (n + BLOCK - 1) / BLOCK;
}

int main(int count, char **words)
{
    sleep(count == 2 ? atoi(words[1]) : 0);
    float *x, *y;
    for (float **each : {&x, &y}) {
        cudaMalloc(each, LARGE * sizeof(float));
        randomise<<<blocks(LARGE), BLOCK>>>(LARGE, *each);
    }
    cudaDeviceSynchronize();
    const auto started = std::chrono::steady_clock::now();
    for (int i = 0; i < LAUNCHES; i++) {
        blend<<<blocks(LARGE), BLOCK>>>(LARGE, x, y);
        if (i == 0 && cudaDeviceSynchronize() == cudaSuccess)
            printf("figures: %.6f\n",
                   std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
    }
    for (int i = 0; i < LAUNCHES; i++)
        negate<<<blocks(SMALL), BLOCK>>>(SMALL, x, y);
    return cudaDeviceSynchronize() != cudaSuccess;
}
