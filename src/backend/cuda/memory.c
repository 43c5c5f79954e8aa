/* Allocations, copies and element-wise work on a CUDA device. Addressing is unified, so a pointer says where it lives.
 */
#include "base/memory.h"

#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "backend/pages.h"
#include "base/files.h"
#include "compile/compile.h"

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

status cuda_copy(void *context, void *stream, void *to, const void *from, size_t bytes)
{
    return DRIVER(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

static status load_elements(cuda_context *owner)
{
    backend_device_facts device;
    backend_kernel_facts kernel;
    TRY(cuda_device_describe(NULL, owner->ordinal, &device));
    char *path = memory_format("%s/kernels/runtime/elements.cu", files_root()), *source = NULL;
    char *include = memory_format("-I%s/kernels/runtime", files_root());
    size_t size;
    compile_result built = {0};
    status outcome = files_read(path, &source, &size);
    /* Without fused multiply-adds a tolerance rounds as it does on the CPU. */
    compile_request request = {.source = source,
                               .file = path,
                               .arch = device.arch,
                               .options = (const char *[]){include, "--fmad=false", NULL},
                               .kernels = (const char *[]){NULL},
                               .headers = ""};
    if (outcome == STATUS_OK)
        outcome = compile_source(&request, &built);
    if (outcome == STATUS_OK && !owner->own_module)
        outcome = cuda_module_load(owner, built.image, built.size, (void **)&owner->own_module);
    if (outcome == STATUS_OK)
        outcome = cuda_kernel_find(owner, owner->own_module, "gpulua_elements", (void **)&owner->elements, &kernel);
    compile_free(&built);
    free(source);
    free(include);
    free(path);
    return outcome;
}

status cuda_elements(void *context, void *stream, const elements_job *job)
{
    enum { THREADS = 256, MOST_BLOCKS = 1 << 14 };
    int byte = elements_single_byte(job);
    if (byte >= 0)
        return DRIVER(cuMemsetD8Async, (CUdeviceptr)job->data, (unsigned char)byte, job->count * job->stride, stream);
    cuda_context *owner = context;
    pthread_mutex_lock(&owner->lock);
    status outcome = owner->elements ? STATUS_OK : load_elements(owner);
    pthread_mutex_unlock(&owner->lock);
    TRY(outcome);
    uint64_t blocks = job->count * job->length / THREADS + 1;
    return DRIVER(cuLaunchKernel, owner->elements, blocks < MOST_BLOCKS ? (unsigned)blocks : MOST_BLOCKS, 1, 1, THREADS,
                  1, 1, 0, stream, (void *[]){(void *)job}, NULL);
}
