/* Makes operations of the back end fail. It is linked into the test binaries only, with ld's --wrap around
   dispatch_enter and process_open. It reads GPULUA_INJECT, and adds the module "inject". */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "bind/args/handle.h"
#include "core/device.h"

static const struct {
    const char *name, *manner;
} operations[] = {
#define X(name, manner, ...) {#name, #manner},
    DISPATCH_OPERATIONS(X)
#undef X
};

static int planned = -1;
static atomic_long calls_until_failure;

/* An operation that frees something has no caller to report to, so its calls are only counted. */
static bool can_fail(size_t which)
{
    return strcmp(operations[which].manner, "RELEASE") != 0;
}

/* "alloc" is the first allocation, and "alloc:3" the third. */
static bool read_plan(const char *plan)
{
    size_t length = strcspn(plan, ":");
    char *rest = "";
    long call = plan[length] ? strtol(plan + length + 1, &rest, 10) : 1;
    for (size_t i = 0; i < COUNT_OF(operations) && call > 0 && !*rest; i++) {
        if (strlen(operations[i].name) == length && strncmp(plan, operations[i].name, length) == 0) {
            planned = (int)i;
            calls_until_failure = call;
            return true;
        }
    }
    return false;
}

/* inject.start(plan). Call it and inject.stop while no worker runs. */
static int start(lua_State *L)
{
    luaL_argcheck(L, read_plan(luaL_checkstring(L, 1)), 1, "not OPERATION or OPERATION:N");
    return 0;
}

/* inject.stop() tells whether the planned call came. */
static int stop(lua_State *L)
{
    planned = -1;
    lua_pushboolean(L, calls_until_failure <= 0);
    return 1;
}

/* inject.operations(device) maps each operation that the device has to whether it can fail. */
static int list_operations(lua_State *L)
{
    const backend *of = ((const device *)handle_check(L, 1, &device_class, "the device"))->dispatcher.backend;
#define X(name, ...) of->name != NULL,
    const bool in_table[] = { BACKEND_OPERATIONS(X) };
#undef X
    lua_newtable(L);
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (i < COUNT_OF(in_table) ? in_table[i] : of->is_gpu) {
            lua_pushboolean(L, can_fail(i));
            lua_setfield(L, -2, operations[i].name);
        }
    }
    return 1;
}

static int open_module(lua_State *L)
{
    static const luaL_Reg functions[] = {{"start", start}, {"stop", stop}, {"operations", list_operations}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

// NOLINTBEGIN(*-reserved-identifier)
status __real_dispatch_enter(dispatcher *self, dispatch_operation which);
int __real_process_open(lua_State *L);

status __wrap_dispatch_enter(dispatcher *self, dispatch_operation which)
{
    TRY(__real_dispatch_enter(self, which));
    if ((int)which == planned && --calls_until_failure == 0 && can_fail(which))
        return dispatch_leave(self, FAIL("injected failure in %s", operations[which].name));
    return STATUS_OK;
}

int __wrap_process_open(lua_State *L)
{
    const char *plan = getenv("GPULUA_INJECT");
    if (plan && !read_plan(plan))
        return luaL_error(L, "GPULUA_INJECT: '%s' is not OPERATION or OPERATION:N", plan);
    luaL_requiref(L, "inject", open_module, false);
    return __real_process_open(L);
}
// NOLINTEND(*-reserved-identifier)
