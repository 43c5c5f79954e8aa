#include <cuda_runtime_api.h>
#include <lauxlib.h>

/* bytes.set(stream.handle, buffer.address, buffer.bytes, value) */
static int set(lua_State *L)
{
    cudaStream_t stream = (cudaStream_t)luaL_checkinteger(L, 1);
    void *address = (void *)luaL_checkinteger(L, 2);
    cudaError_t code = cudaMemsetAsync(address, (int)luaL_checkinteger(L, 4), luaL_checkinteger(L, 3), stream);
    return code == cudaSuccess ? 0 : luaL_error(L, "%s", cudaGetErrorString(code));
}

int luaopen_bytes(lua_State *L)
{
    static const luaL_Reg functions[] = {{"set", set}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
