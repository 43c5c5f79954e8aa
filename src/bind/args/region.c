#include "bind/args/region.h"

#include "bind/args/check.h"
#include "bind/args/stack.h"
#include "profile/nvtx.h"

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
