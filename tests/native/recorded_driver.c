/* A libcuda.so.1 and a CUPTI on which programs can be recorded, and their recordings replayed. It adds to the stand-in
   of pretend_driver.c the calls of tests/fixtures/recorded.c, and knows parameters and variables from real cubins. An
   allocation of PEER_BYTES is on another GPU. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "compile/elf_symbols.h"
#include "pretend.h"
#include "recorded_kernels.h"
#include "recorded_l2.h"
#include "traced.h"

enum { MAX_ITEMS = 4096, PEER_BYTES = 777, MAX_ARGUMENT_BYTES = 64 };

/* Something that a handle or an address stands for: an allocation, a module, a function or a variable. */
typedef struct item {
    void *handle;
    size_t bytes;
    const struct item *module;
    char *symbol;
    elf_symbols image;
} item;

static item items[MAX_ITEMS];
static _Atomic size_t item_count;

static item *add(item added)
{
    return memcpy(&items[item_count++], &added, sizeof added);
}

static const item *find(const void *handle)
{
    for (size_t i = item_count; i-- > 0;)
        if ((uintptr_t)handle - (uintptr_t)items[i].handle < (items[i].bytes ? items[i].bytes : 1))
            return &items[i];
    return NULL;
}

static bool find_symbol(const item *module, const char *name, elf_symbol *symbol)
{
    for (size_t i = 0; elf_symbols_at(&module->image, i, symbol); i++)
        if (strcmp(symbol->name, name) == 0)
            return true;
    return false;
}

static int load_module(CUmodule *made, const char *image)
{
    const Elf64_Ehdr *header = (const void *)image;
    size_t size = memcmp(image, ELFMAG, SELFMAG) ? 0 : header->e_phoff + (size_t)header->e_phnum * header->e_phentsize;
    int result = PRETEND(cuModuleLoadDataEx, made);
    elf_symbols_open(memory_copy(image, size), size, &add((item){*made})->image);
    return result;
}

static int find_variable(void **address, size_t *bytes, CUmodule handle, const char *name)
{
    const item *module = find(handle), *found = items;
    elf_symbol symbol;
    if (!find_symbol(module, name, &symbol))
        return CUDA_ERROR_NOT_FOUND;
    while (found < items + item_count && !(found->module == module && strcmp(found->symbol, name) == 0))
        found++;
    if (found == items + item_count)
        add((item){calloc(1, symbol.entry.st_size), symbol.entry.st_size, module, strdup(name)});
    *address = found->handle;
    *bytes = found->bytes;
    return 0;
}

void *recorded_variable(void *module, const char *symbol)
{
    void *address = NULL;
    find_variable(&address, &(size_t){0}, module, symbol);
    return address;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CUresult result = PRETEND(cuModuleGetFunction, function, module, name);
    add((item){*function, 0, find(module), strdup(name)});
    return result;
}

static int name_function(const char **name, CUfunction function)
{
    *name = find(function)->symbol;
    return 0;
}

static int module_of(CUmodule *module, CUfunction function)
{
    *module = find(function)->module->handle;
    return 0;
}

/* Reads the record 0x17 of the kernel's .nv.info section that has that ordinal. */
static int describe_parameter(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    const elf_symbols *image = &find(function)->module->image;
    const Elf64_Shdr *sections = (const void *)(image->image + image->header.e_shoff);
    MEMORY_AUTO char *wanted = memory_format(".nv.info.%s", find(function)->symbol);
    for (const Elf64_Shdr *each = sections; each < sections + image->header.e_shnum; each++) {
        const uint16_t *at = (const void *)(image->image + each->sh_offset), *end = at + each->sh_size / 2;
        bool is_its = strcmp(image->image + sections[image->header.e_shstrndx].sh_offset + each->sh_name, wanted) == 0;
        for (; is_its && at < end; at += (*at & 0xFF) == 4 ? 2 + at[1] / 2 : 2) {
            if (*at == 0x1704 && at[4] == index) {
                *offset = at[5];
                *bytes = at[7] >> 2;
                return 0;
            }
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static void pack(CUfunction function, void **each, unsigned char *packed)
{
    for (size_t i = 0, offset, bytes; describe_parameter(function, i, &offset, &bytes) == 0; i++)
        memcpy(packed + offset, each[i], bytes);
}

static int launch(const CUlaunchConfig *shape, CUfunction function, void **each, void **extra)
{
    _Alignas(8) unsigned char packed[MAX_ARGUMENT_BYTES];
    size_t set_aside = 0;
    PRETEND(cuCtxGetLimit, &set_aside, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    recorded_l2_launch(find(function)->symbol, set_aside, shape);
    if (each)
        pack(function, each, packed);
    const recorded_launch wanted = {find(function)->symbol, shape->gridDimX * shape->blockDimX,
                                    extra ? extra[1] : packed, find(function)->module->handle};
    return recorded_run(&wanted) ? 0 : PRETEND(cuLaunchKernelEx, shape, function, each, extra);
}

static int describe_pointer(unsigned count, const CUpointer_attribute *asked, void **answers, void *address)
{
    const item *found = find(address);
    for (unsigned i = 0; found && found->bytes && i < count; i++) {
        if (asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE || asked[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)answers[i] =
                asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? CU_MEMORYTYPE_DEVICE : found->bytes == PEER_BYTES;
        else if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR || asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)answers[i] = asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? found->bytes : (size_t)found->handle;
    }
    return 0;
}

static int find_range(void **start, size_t *bytes, void *address)
{
    *start = find(address)->handle;
    *bytes = find(address)->bytes;
    return 0;
}

/* The program has one graph, which is a chain. */
static struct {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS kernel;
    _Alignas(8) unsigned char packed[MAX_ARGUMENT_BYTES];
    size_t bytes;
    void *extra[5];
} nodes[8];
static size_t node_count;

static int list_nodes(CUgraph graph, uintptr_t *listed, size_t *count)
{
    for (*count = 0; *count < node_count; ++*count)
        if (listed)
            listed[*count] = node_count - *count; /* not in the order of running */
    return 0;
}

static int list_edges(CUgraph graph, uintptr_t *from, uintptr_t *to, void *kinds, size_t *count)
{
    for (*count = 0; *count + 1 < node_count; ++*count)
        if (from)
            to[*count] = (from[*count] = *count + 1) + 1;
    return 0;
}

static int type_of_node(uintptr_t node, CUgraphNodeType *type)
{
    *type = nodes[node - 1].type;
    return 0;
}

static int describe_node(uintptr_t node, CUDA_KERNEL_NODE_PARAMS *found)
{
    *found = nodes[node - 1].kernel;
    return 0;
}

static void set_node(size_t index, const CUDA_KERNEL_NODE_PARAMS *given)
{
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, nodes[index].packed, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &nodes[index].bytes, NULL};
    pack(given->func, given->kernelParams, nodes[index].packed);
    nodes[index].bytes = MAX_ARGUMENT_BYTES;
    nodes[index].kernel = *given;
    nodes[index].kernel.kernelParams = NULL;
    nodes[index].kernel.extra = memcpy(nodes[index].extra, extra, sizeof extra);
}

static int zero(int *value)
{
    *value = 0;
    return 0;
}

static int function_attribute(int *value, CUfunction_attribute which, CUfunction function)
{
    *value = -1;
    return which == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
               ? 0
               : PRETEND(cuFuncGetAttribute, value, which, function);
}

CUresult cuGetProcAddress(const char *wanted, void **function, int since, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *found)
{
    const struct {
        const char *name;
        void *function;
    } known[] = {
        {"cuModuleLoadDataEx", load_module},
        {"cuModuleGetFunction", cuModuleGetFunction},
        {"cuModuleGetGlobal", find_variable},
        {"cuFuncGetName", name_function},
        {"cuFuncGetModule", module_of},
        {"cuFuncGetParamInfo", describe_parameter},
        {"cuFuncGetAttribute", function_attribute},
        {"cuLaunchKernelEx", launch},
        {"cuPointerGetAttributes", describe_pointer},
        {"cuMemGetAddressRange", find_range},
        {"cuCtxGetDevice", zero},
        {"cuCtxResetPersistingL2Cache", cuCtxResetPersistingL2Cache},
        {"cuStreamGetAttribute", cuStreamGetAttribute},
        {"cuGraphGetNodes", list_nodes},
        {"cuGraphGetEdges", list_edges},
        {"cuGraphNodeGetType", type_of_node},
        {"cuGraphKernelNodeGetParams", describe_node},
    };
    *function =
        pretend_find(wanted, since) ? pretend_find(wanted, since) : pretend_find("cuInit", 0); /* which succeeds */
    for (size_t i = 0; i < COUNT_OF(known); i++)
        *function = strcmp(known[i].name, wanted) == 0 ? known[i].function : *function;
    return CUDA_SUCCESS;
}

/* The rest are the program's calls. */

SUCCEEDS(cuGraphCreate)
SUCCEEDS(cuCtxSynchronize)

CUresult cuInit(unsigned flags)
{
    return traced_inject();
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    return PRETEND(cuDevicePrimaryCtxRetain, context, device);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    return PRETEND(cuCtxSetCurrent, context);
}

CUresult cuCtxSetLimit(CUlimit which, size_t bytes)
{
    return PRETEND(cuCtxSetLimit, which, bytes);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CUcontext context;
    ENTER(cuModuleLoadData, NULL, module, image);
    load_module(module, image);
    PRETEND(cuCtxGetCurrent, &context);
    traced_load_module(context, image, find(*module)->image.size);
    return traced_leave(&call, CUDA_SUCCESS);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name)
{
    return find_variable((void **)address, bytes, module, name);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
    ENTER(cuMemAlloc_v2, NULL, address, bytes);
    char *start = mmap(NULL, bytes + 64, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *address = (CUdeviceptr)add((item){start, bytes})->handle;
    return traced_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    memcpy((void *)to, (void *)from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block, unsigned block_y,
                        unsigned block_z, unsigned shared, CUstream stream, void **each, void **extra)
{
    ENTER(cuLaunchKernel, find(function)->symbol, function, x, y, z, block, block_y, block_z, shared, stream, each,
          extra);
    return traced_leave(&call, block > 1024 ? CUDA_ERROR_INVALID_VALUE
                                            : launch(&(CUlaunchConfig){x, y, z, block}, function, each, extra));
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS *given)
{
    set_node(node_count, given);
    *made = (CUgraphNode)++node_count;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddHostNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                            const CUDA_HOST_NODE_PARAMS *given)
{
    nodes[node_count].type = CU_GRAPH_NODE_TYPE_HOST;
    *made = (CUgraphNode)++node_count;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph from, unsigned long long flags)
{
    ENTER(cuGraphInstantiateWithFlags, NULL, executable, (CUgraph)nodes, flags);
    *executable = (CUgraphExec)nodes;
    return traced_leave(&call, CUDA_SUCCESS);
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS *given)
{
    ENTER(cuGraphExecKernelNodeSetParams_v2, NULL, executable, node, given);
    set_node((size_t)node - 1, given);
    return traced_leave(&call, CUDA_SUCCESS);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER(cuGraphLaunch, NULL, executable, stream);
    for (size_t i = 0; i < node_count; i++) {
        const CUDA_KERNEL_NODE_PARAMS *kernel = &nodes[i].kernel;
        if (kernel->func)
            launch(&(CUlaunchConfig){kernel->gridDimX, 1, 1, kernel->blockDimX}, kernel->func, NULL, kernel->extra);
    }
    return traced_leave(&call, CUDA_SUCCESS);
}
