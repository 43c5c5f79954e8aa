#include "bind/args/stack.h"

int stack_forward(lua_State *L, const char *module_name, const char *function)
{
    int arguments = lua_gettop(L);
    lua_getfield(L, LUA_REGISTRYINDEX, "gpulua.require");
    lua_pushstring(L, module_name);
    lua_call(L, 1, 1);
    lua_getfield(L, -1, function);
    lua_insert(L, 1);
    lua_pop(L, 1);
    lua_call(L, arguments, LUA_MULTRET);
    return lua_gettop(L);
}

void stack_push_known(lua_State *L, int64_t number)
{
    if (number < 0)
        lua_pushnil(L);
    else
        lua_pushinteger(L, number);
}

void stack_set_string(lua_State *L, const char *key, const char *value)
{
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

void stack_set_integer(lua_State *L, const char *key, int64_t value)
{
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}
