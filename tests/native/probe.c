/* An ordinary Lua C module, linked against nothing. */
#include <lauxlib.h>
#include <unistd.h>

static int twice(lua_State *L)
{
    lua_pushinteger(L, 2 * luaL_checkinteger(L, 1));
    return 1;
}

static int thread(lua_State *L)
{
    lua_pushinteger(L, gettid());
    return 1;
}

static int pid(lua_State *L)
{
    lua_pushinteger(L, getpid());
    return 1;
}

/* Sleeps through signals, as a careless library would. */
static int doze(lua_State *L)
{
    for (lua_Integer left = luaL_checkinteger(L, 1); left > 0; left--)
        usleep(1000);
    return 0;
}

int luaopen_probe(lua_State *L)
{
    static const luaL_Reg functions[] = {{"twice", twice}, {"thread", thread}, {"pid", pid}, {"doze", doze}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
