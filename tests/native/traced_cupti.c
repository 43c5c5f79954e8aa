/* The stand-in CUPTI of traced.h. Like the real one, it hands back a buffer only when that is full or flushed, and its
   work has ended. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "traced.h"

typedef union {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemset4 fill;
} record;

static CUpti_CallbackFunc callback;
static char enabled[CUPTI_DRIVER_TRACE_CBID_SIZE];
static atomic_uint last_id;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest */
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t size, filled;
static uint64_t busy_until;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * UINT64_C(1000000000) + (uint64_t)time.tv_nsec;
}

CUresult traced_inject(void)
{
    static int done;
    const char *path = done++ ? NULL : getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialise)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    return !path || (initialise && initialise()) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

void traced_enter(traced_call *call, CUpti_CallbackId id, const void *parameters, const char *symbol)
{
    *call = (traced_call){id,
                          {CUPTI_API_ENTER, "", .functionParams = parameters, .functionReturnValue = &call->result,
                           .symbolName = symbol, .correlationData = &call->user_data, .correlationId = ++last_id}};
    if (enabled[id])
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call->data);
}

CUresult traced_leave(traced_call *call, CUresult result)
{
    call->result = result;
    call->data.callbackSite = CUPTI_API_EXIT;
    if (enabled[call->id])
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call->id, &call->data);
    return result;
}

void traced_make_graph_node(void)
{
    if (callback)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, NULL);
}

void traced_load_module(CUcontext context, const char *cubin, size_t bytes)
{
    CUpti_ModuleResourceData image = {++last_id, bytes, cubin};
    if (callback)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                 &(CUpti_ResourceData){context, .resourceDescriptor = &image});
}

static void sleep_until(uint64_t time)
{
    while (now() < time)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

static void hand_back(void)
{
    for (record *each = (record *)buffer; (uint8_t *)each < buffer + filled; each++)
        if (each->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && each->kernel.end > now())
            each->kernel.start = each->kernel.end = 0;
    if (buffer)
        complete(NULL, 0, buffer, size, filled);
    buffer = NULL;
    filled = 0;
}

#define TIMED(work) (work)->kind, .start = start, .end = busy_until, .correlationId = call->data.correlationId

void traced_queue(const traced_call *call, const traced_work *work)
{
    pthread_mutex_lock(&lock);
    if (buffer && filled + sizeof(record) > size) {
        sleep_until(busy_until);
        hand_back();
    }
    uint64_t start = now();
    start = start > busy_until ? start : busy_until;
    busy_until = start + work->nanoseconds;
    if (request && !buffer)
        request(&buffer, &size, &(size_t){0});
    record *made = buffer ? (record *)(buffer + (filled += sizeof *made)) - 1 : &(record){0};
    if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        made->kernel = (CUpti_ActivityKernel9){TIMED(work), .name = work->name, .gridX = (int)work->grid,
                                               .gridY = 1,  .gridZ = 1,         .blockX = (int)work->block,
                                               .blockY = 1, .blockZ = 1};
    else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        made->copy = (CUpti_ActivityMemcpy5){TIMED(work), .copyKind = work->direction, .bytes = work->bytes};
    else
        made->fill = (CUpti_ActivityMemset4){TIMED(work), .bytes = work->bytes};
    pthread_mutex_unlock(&lock);
}

void traced_wait(void)
{
    pthread_mutex_lock(&lock);
    uint64_t end = busy_until;
    pthread_mutex_unlock(&lock);
    sleep_until(end);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    pthread_mutex_lock(&lock);
    if (flag || busy_until <= now())
        hand_back();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t bytes, CUpti_Activity **at)
{
    *at = *at ? &((record *)*at + 1)->any : (CUpti_Activity *)records;
    return (uint8_t *)*at < records + bytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc give,
                                           CUpti_BuffersCallbackCompleteFunc take)
{
    pthread_mutex_lock(&lock);
    request = give;
    complete = take;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *data)
{
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle by, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        enabled[id] = (char)on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define NAMED(function) [CUPTI_DRIVER_TRACE_CBID_##function] = #function
    static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
        NAMED(cuDevicePrimaryCtxRetain),
        NAMED(cuMemAlloc_v2),
        NAMED(cuMemFree_v2),
        NAMED(cuMemcpyHtoD_v2),
        NAMED(cuMemcpyDtoH_v2),
        NAMED(cuMemcpy2D_v2),
        NAMED(cuMemsetD8_v2),
        NAMED(cuLaunchKernel),
        NAMED(cuGraphLaunch),
        NAMED(cuCtxSynchronize),
        NAMED(cuModuleLoadData),
        NAMED(cuGraphInstantiateWithFlags),
        NAMED(cuGraphExecKernelNodeSetParams_v2),
    };
    *name = names[id];
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
    *time = now();
    return CUPTI_SUCCESS;
}

SUCCEEDS(cuptiActivityDisable)
SUCCEEDS(cuptiActivityEnable)
SUCCEEDS(cuptiActivityGetNumDroppedRecords)
SUCCEEDS(cuptiActivitySetAttribute)
SUCCEEDS(cuptiGetResultString)
SUCCEEDS(cuptiUnsubscribe)
