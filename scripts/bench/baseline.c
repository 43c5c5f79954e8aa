/* A Lua module with the C side of the benchmarks: plain calls to the driver and to CUPTI, on cuda:0's primary context.
 */
#include <stdbool.h> /* first, for cupti_profiler_target.h of CUDA 13.2 */

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <lauxlib.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define CHECK(call) \
    do { \
        int code = (int)(call); \
        if (code) \
            luaL_error(L, "%s returned %d", #call, code); \
    } while (0)
#define PARAMS(name, ...) ((CUpti_##name##_Params){.structSize = CUpti_##name##_Params_STRUCT_SIZE, __VA_ARGS__})
#define PROFILER(name, ...) \
    CHECK(cuptiRangeProfiler##name(&PARAMS(RangeProfiler_##name, .pRangeProfilerObject = profiler, __VA_ARGS__)))

static CUcontext context;
static CUfunction function;
static CUstream stream;
static CUdeviceptr arrays[3];

/* Takes a cubin, and the name of its kernel. */
static int prepare(lua_State *L)
{
    CUmodule module;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, luaL_checkstring(L, 1)));
    CHECK(cuModuleGetFunction(&function, module, luaL_checkstring(L, 2)));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < 3; i++)
        CHECK(cuMemAlloc(&arrays[i], 32 * sizeof(double)));
    return 0;
}

static void launch(lua_State *L, lua_Integer times)
{
    int count = 32;
    void *arguments[] = {&arrays[0], &arrays[1], &arrays[2], &count};
    for (lua_Integer i = 0; i < times; i++)
        CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
}

/* Seconds to queue that many launches. */
static int launches(lua_State *L)
{
    lua_Integer times = luaL_checkinteger(L, 1);
    double started = clock_now();
    launch(L, times);
    lua_pushnumber(L, clock_now() - started);
    CHECK(cuStreamSynchronize(stream));
    return 1;
}

static atomic_long records;

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(*size = 256 << 10);
    *most_records = 0;
}

static void count_records(CUcontext from, uint32_t stream_id, uint8_t *buffer, size_t size, size_t filled)
{
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;)
        records++;
    free(buffer);
}

/* Calls a function while CUPTI traces kernels, and gives the number of records. */
static int traced(lua_State *L)
{
    records = 0;
    CHECK(cuptiActivityRegisterCallbacks(lend_buffer, count_records));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    lua_call(L, 0, 0);
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    lua_pushinteger(L, records);
    return 1;
}

/* Takes two addresses, then a row's bytes, the number of rows and the pitch. Gives the seconds for that copy. */
static int copy_rows(lua_State *L)
{
    const CUDA_MEMCPY2D copy = {.dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = (CUdeviceptr)luaL_checkinteger(L, 1),
                                .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = (CUdeviceptr)luaL_checkinteger(L, 2),
                                .WidthInBytes = (size_t)luaL_checkinteger(L, 3),
                                .Height = (size_t)luaL_checkinteger(L, 4),
                                .dstPitch = (size_t)luaL_checkinteger(L, 5),
                                .srcPitch = (size_t)luaL_checkinteger(L, 5)};
    double started = clock_now();
    CHECK(cuMemcpy2DAsync(&copy, stream));
    CHECK(cuStreamSynchronize(stream));
    lua_pushnumber(L, clock_now() - started);
    return 1;
}

static CUgraphNode add_stay(lua_State *L, CUgraph graph, const CUgraphNode *after, size_t count, void **arguments)
{
    CUgraphNode node;
    CHECK(cuGraphAddKernelNode(&node, graph, after, count,
                               &(CUDA_KERNEL_NODE_PARAMS){function, 1, 1, 1, 1, 1, 1, .kernelParams = arguments}));
    return node;
}

/* Takes rounds, readers and nanoseconds. Gives the seconds to build the concurrency experiment's graph, and to run it.
 */
static int rounds(lua_State *L)
{
    enum { STAMP = 24 };
    long long count = luaL_checkinteger(L, 1), width = luaL_checkinteger(L, 2), duration = luaL_checkinteger(L, 3);
    long long zero = 0, one = 1, updates = 0;
    CUgraphNode *readers = lua_newuserdatauv(L, (size_t)width * sizeof(CUgraphNode), 0), update = NULL;
    CUdeviceptr stamp, datum = arrays[0];
    CHECK(cuMemAlloc(&stamp, (size_t)(count * (width + 1) + 1) * STAMP));
    CHECK(cuMemsetD8(datum, 0, sizeof updates));
    CHECK(cuCtxSynchronize());
    CUgraph graph;
    CUgraphExec built;
    double started = clock_now();
    CHECK(cuGraphCreate(&graph, 0));
    for (long long round = 0; round <= count; round++, stamp += STAMP) {
        for (long long i = 0; round > 0 && i < width; i++, stamp += STAMP)
            readers[i] = add_stay(L, graph, &update, 1, (void *[]){&stamp, &datum, &zero, &duration});
        update = add_stay(L, graph, readers, round ? (size_t)width : 0, (void *[]){&stamp, &datum, &one, &zero});
    }
    CHECK(cuGraphInstantiate(&built, graph, 0));
    lua_pushnumber(L, clock_now() - started);
    started = clock_now();
    CHECK(cuGraphLaunch(built, stream));
    CHECK(cuStreamSynchronize(stream));
    lua_pushnumber(L, clock_now() - started);
    CHECK(cuMemcpyDtoH(&updates, datum, sizeof updates));
    CHECK(updates != count + 1);
    return 2;
}

/* Pushes the configuration image for two metrics. */
static CUpti_Profiler_Host_Object *configure(lua_State *L, const char **metrics)
{
    CHECK(cuptiProfilerInitialize(&PARAMS(Profiler_Initialize)));
    CUpti_Device_GetChipName_Params chip = PARAMS(Device_GetChipName);
    CHECK(cuptiDeviceGetChipName(&chip));
    CUpti_Profiler_Host_Initialize_Params host = PARAMS(Profiler_Host_Initialize, .pChipName = chip.pChipName);
    CHECK(cuptiProfilerHostInitialize(&host));
    CHECK(cuptiProfilerHostConfigAddMetrics(&PARAMS(Profiler_Host_ConfigAddMetrics, .pHostObject = host.pHostObject,
                                                    .ppMetricNames = metrics, .numMetrics = 2)));
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        PARAMS(Profiler_Host_GetConfigImageSize, .pHostObject = host.pHostObject);
    CHECK(cuptiProfilerHostGetConfigImageSize(&size));
    uint8_t *config = lua_newuserdatauv(L, size.configImageSize, 0);
    CHECK(cuptiProfilerHostGetConfigImage(&PARAMS(Profiler_Host_GetConfigImage, .pHostObject = host.pHostObject,
                                                  .configImageSize = size.configImageSize, .pConfigImage = config)));
    return host.pHostObject;
}

/* A list of the seconds that each of that many counts of one launch took, with the two metrics named. */
static int sessions(lua_State *L)
{
    lua_Integer times = luaL_checkinteger(L, 1);
    const char *metrics[] = {luaL_checkstring(L, 2), luaL_checkstring(L, 3)};
    CUpti_Profiler_Host_Object *host = configure(L, metrics);
    const uint8_t *config = lua_touserdata(L, -1);
    size_t config_size = lua_rawlen(L, -1);
    CUpti_RangeProfiler_Enable_Params enabled = PARAMS(RangeProfiler_Enable, .ctx = context);
    CHECK(cuptiRangeProfilerEnable(&enabled));
    CUpti_RangeProfiler_Object *profiler = enabled.pRangeProfilerObject;
    CUpti_RangeProfiler_GetCounterDataSize_Params sized =
        PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = profiler, .pMetricNames = metrics,
               .numMetrics = 2, .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    CHECK(cuptiRangeProfilerGetCounterDataSize(&sized));
    size_t size = sized.counterDataSize;
    uint8_t *image = lua_newuserdatauv(L, size, 0);
    lua_newtable(L);
    for (lua_Integer i = 1; i <= times; i++) {
        double values[2], started = clock_now();
        CHECK(cuptiRangeProfilerCounterDataImageInitialize(&PARAMS(RangeProfiler_CounterDataImage_Initialize,
                                                                   .pRangeProfilerObject = profiler,
                                                                   .counterDataSize = size, .pCounterData = image)));
        PROFILER(SetConfig, .configSize = config_size, .pConfig = config, .counterDataImageSize = size,
                 .pCounterDataImage = image, .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay,
                 .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
        PROFILER(Start);
        PROFILER(PushRange, .pRangeName = "baseline");
        launch(L, 1);
        CHECK(cuCtxSynchronize());
        PROFILER(PopRange);
        PROFILER(Stop);
        PROFILER(DecodeData);
        CHECK(cuptiProfilerHostEvaluateToGpuValues(
            &PARAMS(Profiler_Host_EvaluateToGpuValues, .pHostObject = host, .pCounterDataImage = image,
                    .counterDataImageSize = size, .ppMetricNames = metrics, .numMetrics = 2, .pMetricValues = values)));
        lua_pushnumber(L, clock_now() - started);
        lua_rawseti(L, -2, i);
    }
    PROFILER(Disable);
    CHECK(cuptiProfilerHostDeinitialize(&PARAMS(Profiler_Host_Deinitialize, .pHostObject = host)));
    return 1;
}

/* Seconds from starting a program, given as its words, to its exit. */
static int process(lua_State *L)
{
    char *words[8] = {0};
    words[0] = (char *)luaL_checkstring(L, 1);
    for (int i = 1; i < 7; i++)
        words[i] = (char *)lua_tostring(L, i + 1);
    pid_t child;
    int ending = 1;
    double started = clock_now();
    CHECK(posix_spawn(&child, words[0], NULL, NULL, words, environ));
    waitpid(child, &ending, 0);
    lua_pushnumber(L, clock_now() - started);
    return ending ? luaL_error(L, "%s failed", words[0]) : 1;
}

int luaopen_baseline(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"prepare", prepare}, {"launches", launches}, {"sessions", sessions},   {"process", process},
        {"rounds", rounds},   {"traced", traced},     {"copy_rows", copy_rows}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
