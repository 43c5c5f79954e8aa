// A Lua module with the stream test in C++ on TBB: plain calls to the driver, on cuda:0's primary context.
#include <atomic>
#include <chrono>
#include <cuda.h>
#include <lua.hpp>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace
{

enum phase { SYNC, NOSYNC, COPY };
const char *const phases[] = {"sync", "nosync", "copy", nullptr};

CUcontext context;
CUfunction copy_bytes;
CUdeviceptr to, from;
size_t slice;
int tasks;
unsigned grid, block;

// Takes the cubin of kernels/stream.cu, two addresses, the number of tasks, and each one's bytes, grid and block.
int prepare(lua_State *L)
{
    CUmodule module;
    to = luaL_checkinteger(L, 2), from = luaL_checkinteger(L, 3);
    tasks = luaL_checkinteger(L, 4), slice = luaL_checkinteger(L, 5);
    grid = luaL_checkinteger(L, 6), block = luaL_checkinteger(L, 7);
    if (cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuModuleLoadData(&module, luaL_checkstring(L, 1)) || cuModuleGetFunction(&copy_bytes, module, "copy_bytes"))
        return luaL_error(L, "the kernel did not load");
    return 0;
}

bool run_task(phase which, int task)
{
    CUstream stream;
    CUdeviceptr target = to + task * slice, source = from + task * slice;
    void *arguments[] = {&target, &source, &slice};
    return !cuCtxSetCurrent(context) && !cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) &&
           !(which == SYNC && cuStreamSynchronize(stream)) &&
           !(which == COPY && cuLaunchKernel(copy_bytes, grid, 1, 1, block, 1, 1, 0, stream, arguments, nullptr)) &&
           !cuStreamDestroy(stream);
}

// Takes a phase's name, and gives its seconds.
int run(lua_State *L)
{
    static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 1024);
    static tbb::task_arena arena(tasks);
    const auto which = phase(luaL_checkoption(L, 1, nullptr, phases));
    std::atomic<int> done = 0;
    const auto started = std::chrono::steady_clock::now();
    arena.execute([&] { tbb::parallel_for(0, tasks, [&](int task) { done += run_task(which, task); }); });
    if (cuCtxSynchronize() || done != tasks)
        return luaL_error(L, "a call to the driver failed");
    lua_pushnumber(L, std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count());
    return 1;
}

} // namespace

extern "C" int luaopen_teams(lua_State *L)
{
    static const luaL_Reg functions[] = {{"prepare", prepare}, {"run", run}, {nullptr, nullptr}};
    luaL_newlib(L, functions);
    return 1;
}
