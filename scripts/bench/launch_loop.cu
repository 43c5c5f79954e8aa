// A program to profile: launch_loop LAUNCHES BYTES. Each launch doubles that many bytes, and is empty for 0.
// It prints the seconds per launch, its peak memory in bytes, and the monotonic clock as it ends.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sys/resource.h>

__global__ void empty()
{
}

__global__ void twice(float4 *x)
{
    float4 &own = x[blockIdx.x * size_t{blockDim.x} + threadIdx.x];
    own = make_float4(2 * own.x, 2 * own.y, 2 * own.z, 2 * own.w);
}

static double now()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

static double per_launch(long launches, float4 *x, size_t bytes)
{
    const double started = now();
    for (long i = 1; i <= launches; i++) {
        if (bytes)
            twice<<<bytes / sizeof *x / 256, 256>>>(x);
        else
            empty<<<1, 1>>>();
        if (bytes && i % 10 == 0)
            cudaDeviceSynchronize();
    }
    return cudaDeviceSynchronize() == cudaSuccess ? (now() - started) / launches : -1;
}

int main(int count, char **words)
{
    const size_t bytes = count == 3 ? atol(words[2]) : 0;
    float4 *x;
    if (count != 3 || cudaMalloc(&x, bytes + 1) != cudaSuccess || cudaMemset(x, 0, bytes) != cudaSuccess)
        return 1;
    per_launch(100, x, bytes);
    const double seconds = per_launch(atol(words[1]), x, bytes);
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("figures: %.9g %ld %.6f\n", seconds, 1024 * usage.ru_maxrss, now());
    return seconds < 0;
}
