/* A library for CUDA_INJECTION64_PATH that has CUPTI trace kernels and discards the records: the least that any
   profiler of GPU times costs. */
#include <cupti.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 1 << 20 };

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    free(buffer);
}

int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(lend_buffer, discard) != CUPTI_SUCCESS ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
        abort();
    return 1;
}
