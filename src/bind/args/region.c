#include "bind/args/region.h"

#include <stdio.h>

#include "bind/args/check.h"
#include "bind/args/stack.h"
#include "profile/nvtx.h"

typedef struct {
    lua_State *L;
    lua_Debug frame;
    char fallback[48];
} script_frame;

/* Pops the variable's value. */
static bool holds(lua_State *L, const char *variable, int function)
{
    bool same = lua_rawequal(L, -1, function);
    lua_pop(L, 1);
    return same && *variable && *variable != '(';
}

/* A function that C has called has no name for Lua, but a local, an upvalue or a global may hold it. */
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

/* Slow, and so done once for each line. */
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

const tree_site *region_locate(lua_State *L)
{
    script_frame at;
    at.L = L;
    if (!check_find_script(L, 1, &at.frame))
        return NULL;
    const char *file = at.frame.source[0] == '@' ? at.frame.source + 1 : at.frame.short_src;
    return tree_find_site(file, at.frame.currentline, at.frame.linedefined, function_at, &at);
}

/* A coroutine that dies closes nothing, so the error is caught, and raised again. */
int region_call(lua_State *L, lua_CFunction function, const recorder_call *call)
{
    lua_pushcfunction(L, function);
    lua_insert(L, 1);
    region listed = {0};
    region_begin(&listed, call);
    int outcome = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    region_end(&listed);
    return outcome == LUA_OK ? lua_gettop(L) : lua_error(L);
}

int region_protect(lua_State *L, lua_CFunction function)
{
    bool in_coroutine = !lua_pushthread(L);
    lua_pop(L, 1);
    return in_coroutine ? region_call(L, function, NULL) : function(L);
}

void region_begin(region *self, const recorder_call *call)
{
    self->entered = recorder_on && call ? recorder_enter(call) : NULL;
}

void region_end(region *self)
{
    if (self->entered)
        recorder_leave(self->entered, STATUS_OK);
    if (self->finish)
        self->finish();
    *self = (region){0};
}

static int close_region(lua_State *L)
{
    region_end(luaL_checkudata(L, 1, "gpulua.region"));
    return 0;
}

region *region_insert(lua_State *L, int index)
{
    region *self = stack_push_closable(L, sizeof *self, "gpulua.region", close_region);
    lua_insert(L, index);
    lua_toclose(L, index);
    return self;
}

static int run_region(lua_State *L)
{
    enum { NAME = 1, REGION };
    region *self = region_insert(L, REGION);
    const char *name = lua_tostring(L, NAME);
    nvtx_push(name);
    self->finish = nvtx_pop;
    region_begin(self, &(recorder_call){.operation = OP_REGION, {name}});
    lua_call(L, lua_gettop(L) - REGION - 1, LUA_MULTRET);
    return lua_gettop(L) - REGION;
}

int region_run(lua_State *L)
{
    check_string(L, 1, "the region's name");
    if (lua_rawlen(L, 1) > TREE_MAX_NAME_LENGTH)
        check_fail(L, "the region's name has %I bytes; the limit is %d", (lua_Integer)lua_rawlen(L, 1),
                   TREE_MAX_NAME_LENGTH);
    check_callable(L, 2, "what the region runs");
    return region_protect(L, run_region);
}
