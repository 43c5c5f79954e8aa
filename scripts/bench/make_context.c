/* The least that any CUDA program does: the baseline for gpulua's start-up. */
#include <cuda.h>

int main(void)
{
    CUcontext context;
    return cuInit(0) != CUDA_SUCCESS || cuDevicePrimaryCtxRetain(&context, 0) != CUDA_SUCCESS;
}
