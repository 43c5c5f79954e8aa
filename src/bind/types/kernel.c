#include "bind/args/arguments.h"
#include "bind/args/configuration.h"
#include "bind/args/region.h"
#include "bind/types/module.h"
#include "bind/types/types.h"
#include "core/kernel/launch.h"

/* A launch being read from Lua. */
typedef struct {
    launch_request request;
    arguments given;
} pending_launch;

static kernel *self_of(lua_State *L)
{
    return handle_check(L, 1, &module_kernel_class, NULL);
}

static void check_launch(lua_State *L, pending_launch *launch)
{
    kernel *self = self_of(L);
    int last = lua_gettop(L);
    launch->request.kernel = self;
    configuration_check(L, 2, &launch->request);
    launch->given.for_host_code = false;
    arguments_check(L, 3, last, &self->base, self->name, &self->params, &launch->given);
    launch->request.arguments = launch->given.bytes;
    launch->request.used = launch->given.used;
    launch->request.used_count = launch->given.used_count;
}

HOT static int launch_once(lua_State *L)
{
    pending_launch launch;
    check_launch(L, &launch);
    check_status(L, launch_now(&launch.request));
    return 0;
}

static int check_and_bind(lua_State *L)
{
    pending_launch launch;
    check_launch(L, &launch);
    return handle_finish(L, launch_bind(&launch.request, handle_start(L)), 0);
}

static int bind_arguments(lua_State *L)
{
    return recorder_on ? region_call(L, check_and_bind, &(recorder_call){.operation = OP_BIND, {self_of(L)->name}})
                       : check_and_bind(L);
}

static int occupancy(lua_State *L)
{
    kernel *self = self_of(L);
    uint64_t block[3], threads = 1;
    check_no_options(L, 4, "occupancy");
    configuration_dimensions(L, 2, "block", block);
    for (int i = 0; i < 3; i++)
        if (__builtin_mul_overflow(threads, block[i], &threads))
            check_fail(L, "the block is too large");
    int blocks = 0;
    double fraction = 0;
    status outcome = launch_occupancy(self, threads, (uint64_t)check_integer_or(L, 3, "shared", 0, LUA_MAXINTEGER, 0),
                                      &blocks, &fraction);
    if (outcome == STATUS_UNAVAILABLE) {
        lua_pushnil(L);
        lua_pushstring(L, status_message());
        return 2;
    }
    check_status(L, outcome);
    lua_pushnumber(L, fraction);
    lua_pushinteger(L, blocks);
    return 2;
}

static int sass(lua_State *L)
{
    const kernel *self = self_of(L);
    return bind_push_sass(L, self->module->built.image, self->module->built.size, self->symbol);
}

/* The first four have the same positions as the module's fields, which answer for them. */
enum { LOG, PTX, CUBIN, COMPILER, NAME, SIGNATURE, REGISTERS, SHARED_BYTES, LOCAL_BYTES, MAX_THREADS };
static const char *const fields[] = {"log",       "ptx",          "cubin",       "compiler",    "name",    "signature",
                                     "registers", "shared_bytes", "local_bytes", "max_threads", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    const kernel *self = (kernel *)base;
    const int64_t numbers[] = {self->facts.registers, self->facts.shared_bytes, self->facts.local_bytes,
                               self->facts.max_threads};
    if (which <= COMPILER)
        bind_module.field(L, &self->module->base, which);
    else if (which == NAME)
        lua_pushstring(L, self->name);
    else if (which == SIGNATURE)
        arguments_push_signature(L, self->name, &self->params);
    else
        stack_push_known(L, numbers[which - REGISTERS]);
}

static void describe(lua_State *L, object *base)
{
    const kernel *self = (kernel *)base;
    lua_pushfstring(L, "kernel %s on %s", arguments_push_signature(L, self->name, &self->params),
                    context_of(base)->device->id);
}

static const luaL_Reg methods[] = {
    {"launch", launch_once}, {"bind", bind_arguments}, {"occupancy", occupancy}, {"sass", sass}, {NULL, NULL}};

const handle_type bind_kernel = {.class = &module_kernel_class,
                                 .methods = methods,
                                 .fields = fields,
                                 .field = field,
                                 .describe = describe,
                                 .hot_methods = true};
