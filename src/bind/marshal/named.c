#include "bind/marshal/named.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

#include "bind/args/stack.h"

/* Pops a value and the name above it, and records the name unless the value has one already. */
static void add_name(lua_State *L, int names)
{
    lua_pushvalue(L, -2);
    if (lua_rawget(L, names) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_rawset(L, names);
    } else {
        lua_pop(L, 3);
    }
}

/* Names a module, and the C functions and userdata in it. Its name and its value are on top of the stack. */
static void add_module(lua_State *L, int names)
{
    int module = lua_gettop(L);
    lua_pushvalue(L, module);
    lua_pushvalue(L, module - 1);
    add_name(L, names);
    if (!lua_istable(L, module))
        return;
    for (lua_pushnil(L); lua_next(L, module); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING && (lua_iscfunction(L, -1) || lua_type(L, -1) == LUA_TUSERDATA)) {
            lua_pushvalue(L, -1);
            lua_pushvalue(L, module - 1);
            lua_pushlstring(L, "", 1);
            lua_pushvalue(L, module + 1);
            lua_concat(L, 3);
            add_name(L, names);
        }
    }
}

/* Returns whether package.searchpath finds the module on package[path]. */
static bool found_on(lua_State *L, int loaded, const char *name, const char *path)
{
    int top = lua_gettop(L);
    bool found = false;
    if (lua_getfield(L, loaded, "package") == LUA_TTABLE) {
        lua_getfield(L, top + 1, "searchpath");
        lua_pushstring(L, name);
        lua_getfield(L, top + 1, path);
        found = lua_pcall(L, 2, 1, 0) == LUA_OK && lua_isstring(L, -1);
    }
    lua_settop(L, top);
    return found;
}

/* Pushes the table of names, after adding the modules not examined before: all of them, or only gpulua's and C
   modules. */
static void examine(lua_State *L, bool all)
{
    luaL_checkstack(L, 16, NULL);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, "gpulua.names");
    luaL_getsubtable(L, LUA_REGISTRYINDEX, "gpulua.examined");
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    int loaded = lua_gettop(L), examined = loaded - 1, names = loaded - 2;
    for (lua_pushnil(L); lua_next(L, loaded); lua_settop(L, loaded + 1)) {
        lua_pushvalue(L, -1);
        if (lua_type(L, loaded + 1) != LUA_TSTRING || lua_isboolean(L, -1) || lua_rawget(L, examined) != LUA_TNIL)
            continue;
        lua_copy(L, loaded + 2, -1);
        lua_pushboolean(L, true);
        lua_rawset(L, examined);
        const char *name = lua_tostring(L, loaded + 1);
        if (all || strncmp(name, "gpulua.", 7) == 0 ||
            (!found_on(L, loaded, name, "path") && found_on(L, loaded, name, "cpath")))
            add_module(L, names);
    }
    lua_settop(L, names);
}

void named_open(lua_State *L)
{
    examine(L, true);
    lua_pop(L, 1);
}

void named_push_all(lua_State *L)
{
    examine(L, false);
}

void named_push(lua_State *L, const char *name, size_t length)
{
    size_t module = strnlen(name, length);
    stack_require(L, lua_pushlstring(L, name, module));
    lua_remove(L, -2);
    if (module < length) {
        lua_pushlstring(L, name + module + 1, length - module - 1);
        lua_gettable(L, -2);
        lua_remove(L, -2);
    }
}
