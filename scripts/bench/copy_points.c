/* Launches each point of the 16-point sweep once, in its order, for a profiler to count. Takes copy.cu's cubin. */
#include <cuda.h>
#include <err.h>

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
    for (size_t n = 1 << 16; n <= 1 << 28; n <<= 4) {
        CUdeviceptr to, from;
        CHECK(cuMemAlloc(&to, n * sizeof(double)));
        CHECK(cuMemAlloc(&from, n * sizeof(double)));
        CHECK(cuMemsetD8(to, 0, n * sizeof(double)));
        CHECK(cuMemsetD8(from, 1, n * sizeof(double)));
        for (unsigned block = 128; block <= 1024; block *= 2)
            CHECK(cuLaunchKernel(copy, n / block, 1, 1, block, 1, 1, 0, NULL, (void *[]){&to, &from, &n}, NULL));
        CHECK(cuCtxSynchronize());
        CHECK(cuMemFree(to));
        CHECK(cuMemFree(from));
    }
    return 0;
}
