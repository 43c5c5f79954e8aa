#include "bind/site.h"

#include <stdio.h>

#include "bind/args/check.h"

typedef struct {
    lua_State *L;
    lua_Debug frame;
    char fallback[48];
} script_frame;

/* Pops a variable's value, and returns whether it is the function and the variable has a real name. */
static bool holds(lua_State *L, const char *variable, int function)
{
    bool same = lua_rawequal(L, -1, function);
    lua_pop(L, 1);
    return same && *variable && *variable != '(';
}

/* Returns the name of a local, an upvalue or a global that holds the function, or NULL. Lua itself knows no name for a
   function that C has called. */
static const char *variable_holding(lua_State *L, int function)
{
    lua_Debug frame;
    const char *name;
    for (int level = 0; lua_getstack(L, level, &frame); level++) {
        lua_settop(L, function);
        lua_getinfo(L, "Sf", &frame);
        bool counts = frame.linedefined >= 0 && !check_is_own(frame.source);
        for (int i = 1; counts && (name = lua_getlocal(L, &frame, i)); i++)
            if (holds(L, name, function))
                return name;
        for (int i = 1; counts && (name = lua_getupvalue(L, function + 1, i)); i++)
            if (holds(L, name, function))
                return name;
    }
    lua_pushglobaltable(L);
    for (lua_pushnil(L); lua_next(L, -2);) {
        name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        if (holds(L, name, function))
            return name;
    }
    return NULL;
}

/* Returns the name of a frame's function. This is slow, so tree_find_site asks only once for each line. */
RARE static const char *function_at(void *data)
{
    script_frame *at = data;
    if (at->frame.linedefined == 0)
        return "main chunk";
    const char *name = NULL;
    int top = lua_gettop(at->L);
    if (lua_checkstack(at->L, 8)) {
        lua_getinfo(at->L, "nf", &at->frame);
        name = at->frame.name ? at->frame.name : variable_holding(at->L, top + 1);
        lua_settop(at->L, top);
    }
    snprintf(at->fallback, sizeof at->fallback, "function <line %d>", at->frame.linedefined);
    return name && *name != '?' ? name : at->fallback;
}

const tree_site *site_find(lua_State *L)
{
    script_frame at;
    at.L = L;
    if (!check_find_script(L, 1, &at.frame))
        return NULL;
    const char *file = at.frame.source[0] == '@' ? at.frame.source + 1 : at.frame.short_src;
    return tree_find_site(file, at.frame.currentline, at.frame.linedefined, function_at, &at);
}
