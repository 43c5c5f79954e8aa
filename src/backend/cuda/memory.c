/* Allocations and copies on a CUDA device. Addressing is unified, so a pointer says where it lives. */
#include "backend/cuda/cuda.h"
#include "backend/pages.h"

static status alloc_pinned(backend_block *block)
{
    if (block->bytes > pages_free_bytes())
        return FAIL_AS(STATUS_NO_MEMORY, "out of host memory");
    if (block->numa_node < 0)
        return DRIVER(cuMemHostAlloc, &block->address, block->bytes,
                      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    TRY(pages_alloc(block));
    status outcome = DRIVER(cuMemHostRegister, block->address, block->bytes,
                            CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (outcome != STATUS_OK)
        pages_free(block);
    return outcome;
}

/* The driver would grant more than the card holds, and using it can hang the GPU. */
static status alloc_managed(backend_block *block)
{
    size_t available, total;
    TRY(DRIVER(cuMemGetInfo, &available, &total));
    if (block->bytes > available)
        return FAIL_AS(STATUS_NO_MEMORY, "out of memory (%zu bytes are free on the device)", available);
    return DRIVER(cuMemAllocManaged, (CUdeviceptr *)&block->address, block->bytes, CU_MEM_ATTACH_GLOBAL);
}

status cuda_alloc(void *context, backend_block *block)
{
    switch (block->kind) {
    case BACKEND_PINNED:
        return alloc_pinned(block);
    case BACKEND_PAGEABLE:
        return pages_alloc(block);
    case BACKEND_MANAGED:
        return alloc_managed(block);
    default:
        return DRIVER(cuMemAlloc, (CUdeviceptr *)&block->address, block->bytes);
    }
}

status cuda_free(void *context, const backend_block *block)
{
    if (block->kind == BACKEND_DEVICE || block->kind == BACKEND_MANAGED) {
        driver.cuMemFree((CUdeviceptr)block->address);
    } else if (block->kind == BACKEND_PINNED && block->numa_node < 0) {
        driver.cuMemFreeHost(block->address);
    } else {
        if (block->kind == BACKEND_PINNED)
            driver.cuMemHostUnregister(block->address);
        pages_free(block);
    }
    return STATUS_OK;
}

status cuda_copy(void *context, void *stream, const backend_copy *copy)
{
    return DRIVER(cuMemcpyAsync, (CUdeviceptr)copy->to, (CUdeviceptr)copy->from, copy->bytes, stream);
}
