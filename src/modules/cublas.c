/* cuBLAS's matrix product for Lua. It is an ordinary C module: all that it knows of gpulua is the fields of buffers and
   streams. Call its functions through context:call. */
#include <cublas_v2.h>
#include <lauxlib.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    void *address;
    int rows, columns;
    cudaDataType type;
} matrix;

static void check(lua_State *L, cublasStatus_t code)
{
    if (code != CUBLAS_STATUS_SUCCESS)
        luaL_error(L, "cuBLAS failed: %s", cublasGetStatusString(code));
}

static lua_Integer integer_field(lua_State *L, int index, const char *kind, const char *name)
{
    if (luaL_getmetafield(L, index, "__name") != LUA_TSTRING || strcmp(lua_tostring(L, -1), kind) != 0)
        luaL_typeerror(L, index, kind);
    lua_getfield(L, index, name);
    lua_Integer value = lua_tointeger(L, -1);
    lua_pop(L, 2);
    return value;
}

static void *pointer_field(lua_State *L, int index, const char *kind, const char *name)
{
    return (void *)integer_field(L, index, kind, name); // NOLINT(performance-no-int-to-ptr)
}

enum { SELF = 1, STREAM, C, A, B, WORKSPACE }; /* gemm's stack */

/* Returns the address of a buffer that the GPU can reach. Any other would fault, which ends CUDA for the process. */
static void *reachable_address(lua_State *L, int index)
{
    void *address = pointer_field(L, index, "buffer", "address");
    lua_getfield(L, index, "memory");
    lua_getfield(L, index, "context");
    lua_getfield(L, STREAM, "context");
    if (strcmp(lua_tostring(L, -3), "pageable") == 0 || !lua_compare(L, -1, -2, LUA_OPEQ))
        luaL_error(L, "the matrices and the workspace must be in the stream's context, and not in pageable memory");
    lua_pop(L, 3);
    return address;
}

static matrix check_matrix(lua_State *L, int index)
{
    static const char *const names[] = {"f16", "bf16", "f32", "f64"};
    static const cudaDataType types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F};
    void *address = reachable_address(L, index);
    int top = lua_gettop(L), type = 0;
    lua_getfield(L, index, "type");
    while (type < 4 && !(lua_isstring(L, -1) && strcmp(lua_tostring(L, -1), names[type]) == 0))
        type++;
    luaL_argcheck(L, type < 4, index, "its elements must be f16, bf16, f32 or f64");
    lua_getfield(L, index, "shape");
    lua_rawgeti(L, top + 2, 1);
    lua_rawgeti(L, top + 2, 2);
    lua_Integer rows = lua_tointeger(L, -2), columns = lua_tointeger(L, -1);
    luaL_argcheck(L, lua_rawlen(L, top + 2) == 2 && rows <= INT_MAX && columns <= INT_MAX, index,
                  "it must be a matrix");
    lua_settop(L, top);
    return (matrix){address, (int)rows, (int)columns, types[type & 3]};
}

static cublasHandle_t *self_of(lua_State *L)
{
    return luaL_checkudata(L, 1, "cublas");
}

/* cublas.gemm(handle, stream, c, a, b) queues c = a x b. Sums are kept in at least 32 bits, and floats are not cut to
   TF32. */
static int gemm(lua_State *L)
{
    cublasHandle_t handle = *self_of(L);
    luaL_argcheck(L, handle, SELF, "it is closed");
    lua_settop(L, B);
    lua_getiuservalue(L, SELF, 1);
    cudaStream_t stream = pointer_field(L, STREAM, "stream", "handle");
    const matrix c = check_matrix(L, C), a = check_matrix(L, A), b = check_matrix(L, B);
    luaL_argcheck(L, a.type == c.type && b.type == c.type, C, "the three matrices must have one type");
    luaL_argcheck(L, a.rows == c.rows && b.columns == c.columns && a.columns == b.rows, C,
                  "the shapes do not make a product");
    check(L, cublasSetStream(handle, stream));
    /* Setting the stream forgets the workspace. */
    check(L, cublasSetWorkspace(handle, reachable_address(L, WORKSPACE),
                                (size_t)integer_field(L, WORKSPACE, "buffer", "bytes")));
    bool wide = c.type == CUDA_R_64F;
    const void *one = wide ? (void *)&(double){1} : &(float){1}, *zero = &(double){0};
    /* cuBLAS is column-major, so it is asked for the transpose: c' = b' x a'. */
    check(L, cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, c.columns, c.rows, a.columns, one, b.address, b.type,
                          b.columns, a.address, a.type, a.columns, zero, c.address, c.type, c.columns,
                          wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    return 0;
}

/* Destroys the handle. That waits for the GPU, which is why no finalizer does it. */
static int close_handle(lua_State *L)
{
    cublasHandle_t *self = self_of(L), handle = *self;
    *self = NULL;
    if (handle)
        check(L, cublasDestroy(handle));
    return 0;
}

/* cublas.open(workspace) gives a handle for the current context, which keeps that buffer. */
static int open_handle(lua_State *L)
{
    pointer_field(L, 1, "buffer", "address");
    cublasHandle_t *self = lua_newuserdatauv(L, sizeof(cublasHandle_t), 1);
    check(L, cublasCreate(self));
    check(L, cublasSetMathMode(*self, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    luaL_setmetatable(L, "cublas");
    return 1;
}

int luaopen_cublas(lua_State *L)
{
    static const luaL_Reg functions[] = {{"open", open_handle}, {"gemm", gemm}, {"close", close_handle}, {NULL, NULL}};
    luaL_newmetatable(L, "cublas");
    luaL_newlib(L, functions);
    return 1;
}
