#include "cupti/launch_calls.h"

#include <cupti.h>
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "cupti/cupti.h"

typedef enum {
    LAUNCH = 1,
    COOPERATIVE_LAUNCH,
    LAUNCH_EX,
    GRAPH_LAUNCH,
    OTHER_WORK, /* the kinds up to here are bracketed */
    MODULE_LOAD,
    ALLOC,
    MAP,
    TEXTURE_OPEN,
    TEXTURE_CLOSE,
    CAPTURE_BEGIN,
    CAPTURE_END,
    GRAPH_BUILD,
    GRAPH_CLOSE,
    GRAPH_UPDATE,
    KERNEL_UPDATE,
    COPY_UPDATE,
    FILL_UPDATE,
    ENABLED_UPDATE,
    OTHER_UPDATE,
} call_kind;

/* The first that matches counts. The functions of one kind have the same first parameters. */
static const struct {
    const char *pattern;
    call_kind kind;
} kinds[] = {
    {"cuLaunchKernelEx*", LAUNCH_EX},
    {"cuLaunchKernel*", LAUNCH},
    {"cuLaunchCooperativeKernel", COOPERATIVE_LAUNCH},
    {"cuLaunchCooperativeKernel_*", COOPERATIVE_LAUNCH},
    {"cuGraphLaunch*", GRAPH_LAUNCH},
    {"cuMemcpy*", OTHER_WORK},
    {"cuMemset*", OTHER_WORK},
    {"cuMemFree*", OTHER_WORK},
    {"cuMemUnmap", OTHER_WORK},
    {"cuMemHostUnregister", OTHER_WORK},
    {"cuModuleLoad*", MODULE_LOAD},
    {"cuMemAlloc*", ALLOC},
    {"cuMemHostAlloc*", ALLOC},
    {"cuIpcOpenMemHandle*", ALLOC},
    {"cuExternalMemoryGetMappedBuffer", ALLOC},
    {"cuModuleGetGlobal_v2", ALLOC},
    {"cuLibraryGetGlobal", ALLOC},
    {"cuLibraryGetManaged", ALLOC},
    {"cuMemHostRegister*", MAP},
    {"cuMemMap", MAP},
    {"cu[TS]*ObjectCreate*", TEXTURE_OPEN},
    {"cu[TS]*ObjectDestroy", TEXTURE_CLOSE},
    {"cuStreamBeginCapture*", CAPTURE_BEGIN},
    {"cuStreamEndCapture*", CAPTURE_END},
    {"cuGraphInstantiate*", GRAPH_BUILD},
    {"cuGraphExecDestroy", GRAPH_CLOSE},
    {"cuGraphExecUpdate*", GRAPH_UPDATE},
    {"cuGraphExecKernelNodeSetParams_v2", KERNEL_UPDATE},
    {"cuGraphExecMemcpyNodeSetParams", COPY_UPDATE},
    {"cuGraphExecMemsetNodeSetParams", FILL_UPDATE},
    {"cuGraphNodeSetEnabled", ENABLED_UPDATE},
    {"cuGraphExecKernelNodeSetParams", OTHER_UPDATE},
    {"cuGraphExecChildGraphNodeSetParams", OTHER_UPDATE},
    {"cuGraphExecNodeSetParams", OTHER_UPDATE},
};

static call_kind kind_of[CUPTI_DRIVER_TRACE_CBID_SIZE];
static const launch_calls_listener *listener;
/* How many calls this thread is in. Those that the driver or the listener makes inside another are not told of. */
static _Thread_local int depth;

static launch_calls_launch read_launch(call_kind kind, const CUpti_CallbackData *data)
{
    const cuLaunchKernel_params *plain = data->functionParams;
    const cuLaunchKernelEx_params *extended = data->functionParams;
    launch_calls_launch read = {.symbol = data->symbolName, .cooperative = kind == COOPERATIVE_LAUNCH};
    if (kind == LAUNCH_EX && extended->config) {
        read.function = extended->f;
        read.configuration = *extended->config;
        read.each = extended->kernelParams;
        read.extra = extended->extra;
    } else if (kind != LAUNCH_EX) {
        read.function = plain->f;
        read.configuration =
            (CUlaunchConfig){plain->gridDimX,  plain->gridDimY,  plain->gridDimZ,       plain->blockDimX,
                             plain->blockDimY, plain->blockDimZ, plain->sharedMemBytes, .hStream = plain->hStream};
        read.each = plain->kernelParams;
        read.extra = kind == LAUNCH ? plain->extra : NULL;
    }
    if (!read.configuration.hStream && strstr(data->functionName, "_ptsz"))
        read.configuration.hStream = CU_STREAM_PER_THREAD; // NOLINT(performance-no-int-to-ptr)
    return read;
}

static void bracket(call_kind kind, const CUpti_CallbackData *data)
{
    const launch_calls_launch read = kind < GRAPH_LAUNCH ? read_launch(kind, data) : (launch_calls_launch){0};
    const launch_calls_launch *launch = read.function && read.symbol ? &read : NULL;
    if (data->callbackSite == CUPTI_API_EXIT)
        listener->leave(launch, *(const CUresult *)data->functionReturnValue);
    else
        listener->enter(launch,
                        kind == GRAPH_LAUNCH ? ((const cuGraphLaunch_params *)data->functionParams)->hGraph : NULL);
}

static void tell_update(call_kind kind, const void *given)
{
    const cuGraphNodeSetEnabled_params *start = given;
    launch_calls_update update = {start->hGraphExec, kind == GRAPH_UPDATE ? NULL : start->hNode};
    if (kind == GRAPH_UPDATE)
        update.whole = ((const cuGraphExecUpdate_v2_params *)given)->hGraph;
    else if (kind == KERNEL_UPDATE)
        update.kernel = ((const cuGraphExecKernelNodeSetParams_v2_params *)given)->nodeParams;
    else if (kind == COPY_UPDATE)
        update.copy = ((const cuGraphExecMemcpyNodeSetParams_params *)given)->copyParams;
    else if (kind == FILL_UPDATE)
        update.fill = ((const cuGraphExecMemsetNodeSetParams_params *)given)->memsetParams;
    else if (kind == ENABLED_UPDATE)
        update.enabled = &start->isEnabled;
    listener->graph_updated(&update);
}

static void tell_success(call_kind kind, const CUpti_CallbackData *data)
{
    const void *given = data->functionParams;
    const cuGraphInstantiateWithFlags_params *built = given;
    bool is_surface = strstr(data->functionName, "Surf") != NULL;
    if (kind == MODULE_LOAD)
        listener->module_loaded(*((const cuModuleLoadData_params *)given)->module);
    else if (kind == ALLOC && ((const cuMemAlloc_v2_params *)given)->dptr)
        listener->allocated(*((const cuMemAlloc_v2_params *)given)->dptr);
    else if (kind == MAP)
        listener->allocated(((const cuMemMap_params *)given)->ptr);
    else if (kind == TEXTURE_OPEN)
        listener->texture_changed(*((const cuTexObjectCreate_params *)given)->pTexObject, is_surface, true);
    else if (kind == TEXTURE_CLOSE)
        listener->texture_changed(((const cuTexObjectDestroy_params *)given)->texObject, is_surface, false);
    else if (kind == CAPTURE_BEGIN || kind == CAPTURE_END)
        listener->capture_changed(kind == CAPTURE_BEGIN ? 1 : -1);
    else if (kind == GRAPH_BUILD)
        listener->graph_built(*built->phGraphExec, built->hGraph);
    else if (kind == GRAPH_CLOSE)
        listener->graph_built(((const cuGraphExecDestroy_params *)given)->hGraphExec, NULL);
    else if (kind >= GRAPH_UPDATE)
        tell_update(kind, given);
}

static void on_call(call_kind kind, const CUpti_CallbackData *data)
{
    bool is_exit = data->callbackSite == CUPTI_API_EXIT;
    CUresult result = is_exit ? *(const CUresult *)data->functionReturnValue : CUDA_ERROR_NOT_READY;
    bool ends_capture = result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED || result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    depth += !is_exit;
    if (depth == 1 && kind <= OTHER_WORK)
        bracket(kind, data);
    else if (depth == 1 && kind == MODULE_LOAD && !is_exit)
        listener->module_loaded(NULL);
    else if (depth == 1 && (result == CUDA_SUCCESS || (kind == CAPTURE_END && ends_capture)))
        tell_success(kind, data);
    depth -= is_exit;
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (domain != CUPTI_CB_DOMAIN_RESOURCE) {
        on_call(kind_of[id], data);
        return;
    }
    const CUpti_ResourceData *resource = data;
    const CUpti_ModuleResourceData *image = resource->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        listener->image_loaded(resource->context, image->moduleId, image->pCubin, image->cubinSize);
    else
        listener->image_unloaded(image->moduleId);
}

void launch_calls_ignore_thread(void)
{
    depth++;
}

status launch_calls_subscribe(const launch_calls_listener *given)
{
    listener = given;
    CUpti_SubscriberHandle by;
    TRY(cupti_subscribe_for_program(&by, on_callback));
    for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        const char *name = cupti_driver_function(id);
        for (size_t i = 0; i < COUNT_OF(kinds) && !kind_of[id]; i++)
            kind_of[id] = fnmatch(kinds[i].pattern, name, 0) == 0 ? kinds[i].kind : 0;
        if (kind_of[id])
            TRY(CUPTI_TRACING(cuptiEnableCallback, 1, by, CUPTI_CB_DOMAIN_DRIVER_API, id));
    }
    TRY(CUPTI_TRACING(cuptiEnableCallback, 1, by, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED));
    return CUPTI_TRACING(cuptiEnableCallback, 1, by, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
}
