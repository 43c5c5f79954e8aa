/* A Lua C module with a data race, which ThreadSanitizer must find for all that it has been told about TBB. */
#include <lauxlib.h>
#include <stdatomic.h>
#include <unistd.h>

static int total;

/* It waits for a second thread, in a way that orders nothing. */
static int add(lua_State *L)
{
    static atomic_int arrived;
    atomic_fetch_add_explicit(&arrived, 1, memory_order_relaxed);
    for (int naps = 0; naps < 5000 && atomic_load_explicit(&arrived, memory_order_relaxed) < 2; naps++)
        usleep(1000);
    lua_pushinteger(L, ++total);
    return 1;
}

int luaopen_race(lua_State *L)
{
    lua_pushcfunction(L, add);
    return 1;
}
