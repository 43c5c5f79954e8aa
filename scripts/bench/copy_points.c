/* Launches a copy once for each point, for a profiler to count: copy_points CUBIN [N BLOCK]...
   The buffers have room for doubles, and are made anew when N changes. */
#include <cuda.h>
#include <err.h>
#include <stdlib.h>

#define CHECK(call) ((call) == CUDA_SUCCESS ? (void)0 : errx(1, "%s failed", #call))

int main(int argc, char **argv)
{
    CUcontext context;
    CUmodule module;
    CUfunction copy;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, argv[1]));
    CHECK(cuModuleGetFunction(&copy, module, "copy"));
    for (int next = 2; next + 1 < argc;) {
        size_t n = strtoull(argv[next], NULL, 10);
        CUdeviceptr to, from;
        CHECK(cuMemAlloc(&to, n * sizeof(double)));
        CHECK(cuMemAlloc(&from, n * sizeof(double)));
        CHECK(cuMemsetD8(to, 0, n * sizeof(double)));
        CHECK(cuMemsetD8(from, 1, n * sizeof(double)));
        for (; next + 1 < argc && strtoull(argv[next], NULL, 10) == n; next += 2) {
            unsigned block = (unsigned)strtoul(argv[next + 1], NULL, 10);
            CHECK(cuLaunchKernel(copy, n / block, 1, 1, block, 1, 1, 0, NULL, (void *[]){&to, &from, &n}, NULL));
        }
        CHECK(cuCtxSynchronize());
        CHECK(cuMemFree(to));
        CHECK(cuMemFree(from));
    }
    return 0;
}
