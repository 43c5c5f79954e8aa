/* As much of a CUDA runtime as nvcc's code for <<<>>> calls, on the stand-in driver of traced.h. */
// NOLINTBEGIN(*-reserved-identifier)
#include <stddef.h>

#include "traced.h"

enum { MAX_KERNELS = 64 };

static struct {
    const void *on_host;
    const char *name;
} kernels[MAX_KERNELS];
static int count;
static dim3 next_grid, next_block;

void **__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFatBinaryEnd(void **binary)
{
}

void __cudaUnregisterFatBinary(void **binary)
{
}

char __cudaInitModule(void **binary)
{
    return 1;
}

void __cudaRegisterFunction(void **binary, const void *on_host, const char *symbol, const char *name)
{
    kernels[count].on_host = on_host;
    kernels[count++].name = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream)
{
    next_grid = grid;
    next_block = block;
    return cuInit(0);
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream)
{
    *grid = next_grid;
    *block = next_block;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **kernel, const void *on_host)
{
    *kernel = on_host;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *on_host, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream)
{
    int i = 0;
    while (kernels[i].on_host != on_host)
        i++;
    return (cudaError_t)cuLaunchKernel((CUfunction)kernels[i].name, grid.x, 1, 1, block.x, 1, 1, 0, NULL, arguments,
                                       NULL);
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                               cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaDeviceSynchronize(void)
{
    return (cudaError_t)cuCtxSynchronize();
}
// NOLINTEND(*-reserved-identifier)
