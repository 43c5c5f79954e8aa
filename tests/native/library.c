/* A Lua C module that uses CUDA as a library would, well and badly. Each function gives the driver's code, or a value.
 */
#include <dlfcn.h>
#include <lauxlib.h>

typedef lua_Integer word;

static void *symbol(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
}

static word driver(const char *name, word a, word b, word c, word d)
{
    return ((int (*)(word, word, word, word))symbol(name))(a, b, c, d);
}

/* call(name, ...) passes up to four integers. */
static int call(lua_State *L)
{
    lua_pushinteger(L, driver(luaL_checkstring(L, 1), lua_tointeger(L, 2), lua_tointeger(L, 3), lua_tointeger(L, 4),
                              lua_tointeger(L, 5)));
    return 1;
}

/* ask(name, ...) gives what the driver writes through its first argument. */
static int ask(lua_State *L)
{
    word answer = 0, code = driver(luaL_checkstring(L, 1), (word)&answer, lua_tointeger(L, 2), lua_tointeger(L, 3), 0);
    lua_pushinteger(L, answer);
    return code ? luaL_error(L, "the driver returned %d", (int)code) : 1;
}

static int address_of(lua_State *L)
{
    lua_pushinteger(L, (word)luaL_checkstring(L, 1));
    return 1;
}

/* launch(module, symbol, stream, pointer, number) runs one thread of a kernel with those two arguments. */
static int launch(lua_State *L)
{
    word function = 0, pointer = luaL_checkinteger(L, 4);
    double number = luaL_checknumber(L, 5);
    driver("cuModuleGetFunction", (word)&function, luaL_checkinteger(L, 1), (word)luaL_checkstring(L, 2), 0);
    int (*run)(word, int, int, int, int, int, int, int, word, void **, void **) = symbol("cuLaunchKernel");
    lua_pushinteger(L,
                    run(function, 1, 1, 1, 1, 1, 1, 0, luaL_checkinteger(L, 3), (void *[]){&pointer, &number}, NULL));
    return 1;
}

/* Where a range of managed memory was last prefetched to: a GPU's ordinal, or -1 for the host. */
static int last_prefetch(lua_State *L)
{
    int place = -2;
    ((int (*)(int *, size_t, int, word, word))symbol("cuMemRangeGetAttribute"))(
        &place, sizeof place, 4, luaL_checkinteger(L, 1), luaL_checkinteger(L, 2));
    lua_pushinteger(L, place);
    return 1;
}

/* Memory that outlives every test. */
static int host_memory(lua_State *L)
{
    static _Alignas(16) char bytes[64];
    lua_pushlightuserdata(L, bytes);
    return 1;
}

/* What a library for the CPU would do. */
static int first_byte(lua_State *L)
{
    lua_pushinteger(L, *(unsigned char *)luaL_checkinteger(L, 1));
    return 1;
}

static int clear_byte(lua_State *L)
{
    *(unsigned char *)luaL_checkinteger(L, 1) = 0;
    return 0;
}

int luaopen_library(lua_State *L)
{
    static const luaL_Reg functions[] = {{"call", call},
                                         {"ask", ask},
                                         {"address_of", address_of},
                                         {"launch", launch},
                                         {"last_prefetch", last_prefetch},
                                         {"host_memory", host_memory},
                                         {"first_byte", first_byte},
                                         {"clear_byte", clear_byte},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
