#include "bind/types/types.h"
#include "core/kernel/launch.h"

HOT static int call(lua_State *L)
{
    launch_bound *self = handle_check(L, 1, &launch_bound_class, NULL);
    check_status(L, launch_run(self, lua_gettop(L) > 1
                                         ? handle_check_or_nil(L, 2, &stream_class, "the argument of a bound launch")
                                         : NULL));
    return 0;
}

static void describe(lua_State *L, object *base)
{
    const launch_bound *self = (launch_bound *)base;
    const unsigned *grid = self->call.grid, *block = self->call.block;
    lua_pushfstring(L, "bound launch of %s, grid %dx%dx%d, block %dx%dx%d, on %s", self->kernel->name, (int)grid[0],
                    (int)grid[1], (int)grid[2], (int)block[0], (int)block[1], (int)block[2],
                    context_of(base)->device->id);
}

static const luaL_Reg metamethods[] = {{"__call", call}, {NULL, NULL}};
static const char *const fields[] = {"context", NULL};

const handle_type bind_bound = {
    .class = &launch_bound_class, .fields = fields, .describe = describe, .metamethods = metamethods};
