#include "bind/args/stack.h"

#include <lauxlib.h>
#include <math.h>
#include <string.h>

void stack_require(lua_State *L, const char *module_name)
{
    lua_getfield(L, LUA_REGISTRYINDEX, "gpulua.require");
    lua_pushstring(L, module_name);
    lua_call(L, 1, 1);
}

int stack_forward(lua_State *L, const char *module_name, const char *function)
{
    int arguments = lua_gettop(L);
    stack_require(L, module_name);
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

void stack_push_strings(lua_State *L, char *const *strings, size_t count)
{
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, strings[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void stack_push_copy(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, index); lua_rawset(L, -4)) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
    }
}

void *stack_push_closable(lua_State *L, size_t size, const char *name, lua_CFunction close)
{
    void *block = memset(lua_newuserdatauv(L, size, 0), 0, size);
    if (luaL_newmetatable(L, name)) {
        lua_pushcfunction(L, close);
        lua_setfield(L, -2, "__close");
    }
    lua_setmetatable(L, -2);
    return block;
}

void stack_append(lua_State *L)
{
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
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

void stack_set_number(lua_State *L, const char *key, double value)
{
    if (!isnan(value)) {
        lua_pushnumber(L, value);
        lua_setfield(L, -2, key);
    }
}

void stack_set_boolean(lua_State *L, const char *key, bool value)
{
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}
