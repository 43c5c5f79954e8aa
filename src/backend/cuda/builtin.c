/* Fills, comparisons, strided copies and the gate, which run as gpulua's own kernels. All are loaded together, so that
   none loads behind a closed gate. Only the kernel for jobs that are not basic waits for its first use, since few
   scripts need it. Behind a gate, that one load may last until the gate's time limit. */

#include "backend/cuda/cuda.h"
#include "base/files.h"
#include "base/memory.h"
#include "compile/compile.h"
#include "profile/recorder.h"

static status load_module(cuda_context *owner, const char *file, const char *define, CUmodule *loaded)
{
    backend_device_facts device;
    TRY(cuda_device_describe(NULL, owner->ordinal, &device));
    MEMORY_AUTO char *path = memory_format("%s/kernels/runtime/%s", files_root(), file), *source = NULL;
    MEMORY_AUTO char *include = memory_format("-I%s/kernels/runtime", files_root());
    size_t size;
    compile_result built = {0};
    TRY(files_read(path, &source, &size));
    /* Without fused multiply-adds a tolerance rounds as it does on the CPU. */
    compile_request request = {.source = source,
                               .file = path,
                               .arch = device.arch,
                               .options = (const char *[]){include, "--fmad=false", define, NULL},
                               .kernels = (const char *[]){NULL},
                               .headers = ""};
    TRY(compile_source(&request, &built));
    status outcome = cuda_module_load(owner, built.image, built.size, (void **)loaded);
    compile_free(&built);
    return outcome;
}

static status load_sm_probe(cuda_context *owner)
{
    backend_kernel_facts facts;
    cuda_green *green = &owner->green;
    if (!green->probe_module)
        TRY(load_module(owner, "sm_probe.cu", NULL, &green->probe_module));
    return cuda_kernel_find(owner, green->probe_module, "gpulua_sm_probe", (void **)&green->probe, &facts);
}

static status load_kernels(cuda_context *owner)
{
    backend_kernel_facts facts;
    if (owner->green.handle)
        TRY(load_sm_probe(owner));
    if (!owner->own_module)
        TRY(load_module(owner, "builtin.cu", "-DELEMENTS_BASIC=1", &owner->own_module));
    TRY(cuda_kernel_find(owner, owner->own_module, "gpulua_elements", (void **)&owner->elements, &facts));
    TRY(cuda_kernel_find(owner, owner->own_module, "gpulua_copy", (void **)&owner->copy, &facts));
    return cuda_kernel_find(owner, owner->own_module, "gpulua_gate", (void **)&owner->gate, &facts);
}

static status load_general_kernel(cuda_context *owner)
{
    backend_kernel_facts facts;
    if (!owner->general_module)
        TRY(load_module(owner, "builtin.cu", "-DELEMENTS_BASIC=0", &owner->general_module));
    return cuda_kernel_find(owner, owner->general_module, "gpulua_elements", (void **)&owner->general_elements, &facts);
}

/* Calls `load`, unless the last kernel that it finds is there already. */
static status load_once(cuda_context *owner, const CUfunction *last, status (*load)(cuda_context *))
{
    pthread_mutex_lock(&owner->lock);
    status outcome = *last ? STATUS_OK : RECORDED(load(owner), OP_OWN_KERNELS);
    pthread_mutex_unlock(&owner->lock);
    return outcome;
}

status cuda_own_kernels_load(cuda_context *owner)
{
    return load_once(owner, &owner->gate, load_kernels);
}

static backend_launch launch_of(CUfunction function, uint64_t items, const void *job, size_t size)
{
    enum { THREADS = 256, MAX_BLOCKS = 1 << 14 };
    uint64_t blocks = items / THREADS + 1;
    return (backend_launch){.function = function,
                            .grid = {blocks < MAX_BLOCKS ? (unsigned)blocks : MAX_BLOCKS, 1, 1},
                            .block = {THREADS, 1, 1},
                            .bytes = size,
                            .arguments = (unsigned char *)job};
}

status cuda_copy_launch(cuda_context *owner, const copy_job *job, backend_launch *launch)
{
    TRY(cuda_own_kernels_load(owner));
    *launch = launch_of(owner->copy, copy_bytes(job) / copy_word(job), job, sizeof *job);
    return STATUS_OK;
}

status cuda_elements_launch(cuda_context *owner, const elements_job *job, backend_launch *launch)
{
    bool basic = elements_is_basic(job);
    TRY(basic ? cuda_own_kernels_load(owner) : load_once(owner, &owner->general_elements, load_general_kernel));
    *launch = launch_of(basic ? owner->elements : owner->general_elements, job->count * job->length, job, sizeof *job);
    return STATUS_OK;
}

status cuda_elements(void *context, void *stream, const elements_job *job)
{
    int byte = elements_single_byte(job);
    if (byte >= 0)
        return DRIVER(cuMemsetD8Async, (CUdeviceptr)job->data, (unsigned char)byte, job->count * job->stride, stream);
    backend_launch launch;
    TRY(cuda_elements_launch(context, job, &launch));
    return cuda_launch(context, stream, &launch);
}

status cuda_gate(void *context, void *stream, double limit, volatile gate_signals **signals)
{
    cuda_context *owner = context;
    TRY(cuda_own_kernels_load(owner));
    if (!owner->signals)
        TRY(DRIVER(cuMemHostAlloc, (void **)&owner->signals, sizeof *owner->signals, CU_MEMHOSTALLOC_DEVICEMAP));
    *owner->signals = (gate_signals){0};
    *signals = owner->signals;
    uint64_t nanoseconds = (uint64_t)(limit * 1e9);
    return DRIVER(cuLaunchKernel, owner->gate, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&owner->signals, &nanoseconds},
                  NULL);
}
