/* Modules and kernels on a CUDA device. */

#include "backend/cuda/cuda.h"
#include "base/demangle.h"
#include "base/memory.h"
#include "compile/signature.h"

status cuda_module_load(void *context, const void *image, size_t size, void **module)
{
    char log[4096] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}; // NOLINT(performance-no-int-to-ptr): the driver's convention
    status outcome = DRIVER(cuModuleLoadDataEx, (CUmodule *)module, image, COUNT_OF(options), options, values);
    int version;
    if (outcome == STATUS_FAILED && driver.cuDriverGetVersion(&version) == CUDA_SUCCESS &&
        version / 1000 < CUDA_VERSION / 1000)
        status_explain(
            "%s. The NVIDIA driver, for CUDA %d.%d, is too old for what CUDA Toolkit %s compiles: update it, "
            "or build gpulua with an older toolkit",
            status_message(), version / 1000, version % 1000 / 10, GPULUA_CUDA_VERSION);
    return outcome != STATUS_OK && *log ? FAIL_AS(outcome, "%s\n%s", status_message(), log) : outcome;
}

status cuda_module_global(void *context, void *module, const char *symbol, void **address, size_t *bytes)
{
    CUresult code = driver.cuModuleGetGlobal((CUdeviceptr *)address, bytes, module, symbol);
    return code == CUDA_ERROR_NOT_FOUND ? FAIL("the module does not export it")
                                        : driver_check(code, "cuModuleGetGlobal");
}

status cuda_module_unload(void *context, void *module)
{
    driver.cuModuleUnload(module);
    return STATUS_OK;
}

/* Gives the module's kernels in a list that ends with NULL. The caller frees it, after a failure too. */
static status list_functions(CUmodule module, CUfunction **functions)
{
    unsigned count = 0;
    TRY(DRIVER(cuModuleGetFunctionCount, &count, module));
    *functions = memory_new(count + 1, sizeof(CUfunction));
    return count ? DRIVER(cuModuleEnumerateFunctions, *functions, count, module) : STATUS_OK;
}

static const char *symbol_of(CUfunction function)
{
    const char *symbol = "";
    driver.cuFuncGetName(&symbol, function);
    return symbol;
}

status cuda_module_kernels(void *context, void *module, memory_strings *names)
{
    MEMORY_AUTO CUfunction *functions = NULL;
    if (!driver.cuModuleEnumerateFunctions)
        return FAIL_AS(STATUS_UNAVAILABLE, "precompiled kernels need a driver for CUDA 12.4 or later");
    TRY(list_functions(module, &functions));
    for (const CUfunction *each = functions; *each; each++)
        memory_strings_add(names, demangle_kernel_name(symbol_of(*each)));
    return STATUS_OK;
}

/* Finds a precompiled C++ kernel by its demangled name. */
static status find_by_plain_name(CUmodule module, const char *name, CUfunction *found)
{
    unsigned matches = 0;
    MEMORY_AUTO CUfunction *functions = NULL;
    if (!driver.cuModuleEnumerateFunctions)
        return FAIL("there is no kernel with the symbol '%s'", name);
    TRY(list_functions(module, &functions));
    status_explain("there is no single kernel '%s'; the file has", name);
    for (unsigned i = 0; functions[i]; i++) {
        MEMORY_AUTO char *plain = demangle_kernel_name(symbol_of(functions[i]));
        if (strcmp(plain, name) == 0) {
            *found = functions[i];
            matches++;
        }
        status_explain("%s%s '%s'", status_message(), i ? "," : "", plain);
    }
    return matches == 1 ? STATUS_OK : STATUS_FAILED;
}

static status read_attribute(CUfunction function, CUfunction_attribute code, int64_t *value)
{
    int answer;
    TRY(DRIVER(cuFuncGetAttribute, &answer, code, function));
    *value = answer;
    return STATUS_OK;
}

status cuda_kernel_find(void *context, void *module, const char *name, void **function, backend_kernel_facts *facts)
{
    CUfunction found = NULL;
    CUresult code = driver.cuModuleGetFunction(&found, module, name);
    TRY(code == CUDA_ERROR_NOT_FOUND ? find_by_plain_name(module, name, &found)
                                     : driver_check(code, "cuModuleGetFunction"));
    facts->symbol = code == CUDA_ERROR_NOT_FOUND ? symbol_of(found) : NULL;
    /* Loads the kernel now. If the first launch did that, it could wait for running kernels, a closed gate among
       them. */
    if (driver.cuFuncLoad)
        TRY(DRIVER(cuFuncLoad, found));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_NUM_REGS, &facts->registers));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &facts->shared_bytes));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &facts->local_bytes));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &facts->max_threads));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &facts->cluster[0]));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &facts->cluster[1]));
    TRY(read_attribute(found, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &facts->cluster[2]));
    *function = found;
    return STATUS_OK;
}

status cuda_kernel_param(void *context, void *function, size_t index, size_t *offset, size_t *bytes)
{
    if (!driver.cuFuncGetParamInfo)
        return FAIL_AS(STATUS_UNAVAILABLE,
                       "precompiled kernels need a driver for CUDA 12.4 or later, which can check their params");
    CUresult code = driver.cuFuncGetParamInfo(function, index, offset, bytes);
    if (code != CUDA_ERROR_INVALID_VALUE)
        return driver_check(code, "cuFuncGetParamInfo");
    *bytes = 0;
    return STATUS_OK;
}

status cuda_kernel_allow_shared(void *context, void *function, unsigned bytes)
{
    return DRIVER(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes);
}

status cuda_kernel_occupancy(void *context, void *function, int threads, size_t shared, int *blocks)
{
    return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function, threads, shared);
}
