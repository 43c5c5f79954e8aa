#include "bind/args/configuration.h"
#include "bind/args/region.h"
#include "bind/args/value.h"
#include "bind/types/module.h"
#include "bind/types/types.h"
#include "core/kernel/launch.h"
#include "core/memory/layout.h"
#include "core/memory/tensor_map.h"

enum { MAX_USED = 1024 };

/* A launch being read from Lua. It lives on the C stack and is not zeroed, which would cost more than the launch. */
typedef struct {
    value_visitor visitor;
    launch_request request;
    object *used[MAX_USED];
    _Alignas(uint64_t) unsigned char arguments[SIGNATURE_MAX_BYTES];
} pending_launch;

static kernel *self_of(lua_State *L)
{
    return handle_check(L, 1, &module_kernel_class, NULL);
}

static void use(lua_State *L, launch_request *request, object *used)
{
    if (request->used_count == MAX_USED)
        check_fail(L, "a launch takes at most %d buffers", MAX_USED - 1);
    request->used[request->used_count++] = used;
}

static void use_buffer(lua_State *L, const value_site *site, buffer *target, value_visitor *visitor)
{
    launch_request *request = &((pending_launch *)visitor)->request;
    if (!buffer_reachable(target, context_of(&request->kernel->base))) {
        handle_push(L, &target->base);
        value_expected(L, lua_gettop(L), site,
                       target->block.kind == BACKEND_DEVICE
                           ? "memory that the kernel can reach, not another context's"
                           : "memory that the device can reach (device, pinned or managed)");
    }
    use(L, request, &target->base);
}

RARE static void check_layout(lua_State *L, signature_param *param, const value_site *site, const type *given)
{
    if (layout_check(param, given) != STATUS_OK)
        check_fail(L, "argument %I (%s) of %s %s", site->index, param->spelling, site->name, status_message());
}

static uint64_t check_pointer(lua_State *L, int index, signature_param *param, const value_site *site,
                              pending_launch *launch)
{
    object *given = handle_object(L, index);
    if (!given && lua_islightuserdata(L, index) && !lua_touserdata(L, index))
        return 0;
    if (!given || given->class != &buffer_class || object_closed(given))
        value_expected(L, index, site, "an open buffer or gpu.null");
    buffer *target = (buffer *)given;
    if (param->code == SIGNATURE_OPAQUE)
        check_layout(L, param, site, target->type);
    else if (!layout_points_to(param->code, target->type))
        value_expected(
            L, index, site,
            lua_pushfstring(L, "a buffer of %s",
                            param->code < SCALAR_COUNT ? type_of_scalar((scalar)param->code)->name : "u8 or i8"));
    if ((uintptr_t)target->address & (param->alignment - 1))
        value_expected(L, index, site, lua_pushfstring(L, "aligned to %d bytes", (int)param->alignment));
    use_buffer(L, site, target, &launch->visitor);
    return (uintptr_t)target->address;
}

static uint64_t check_number(lua_State *L, int index, int code, const value_site *site)
{
    if (code == SIGNATURE_BOOL) {
        double number = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : -1;
        if (!lua_isboolean(L, index) && number != 0 && number != 1)
            value_expected(L, index, site, "true or false");
        return lua_toboolean(L, index) && number != 0;
    }
    if (code == SIGNATURE_CHAR)
        code = (char)-1 < 0 ? SCALAR_I8 : SCALAR_U8;
    return value_scalar(L, index, (scalar)code, true, site);
}

RARE static void check_aggregate(lua_State *L, int index, signature_param *param, const value_site *site, char *to,
                                 pending_launch *launch)
{
    object *given = handle_object(L, index);
    if (given && given->class == &tensor_map_class && param->size == BACKEND_TENSOR_MAP_BYTES) {
        if (object_closed(given) || given->context != launch->request.kernel->base.context)
            value_expected(L, index, site, "an open tensor map of the kernel's context");
        use(L, &launch->request, given);
        memcpy(to, ((tensor_map *)given)->encoded, BACKEND_TENSOR_MAP_BYTES);
        return;
    }
    type *of = value_struct_of(L, index);
    if (!of)
        value_expected(
            L, index, site,
            strstr(param->spelling, "CUtensorMap")
                ? "a tensor map, made by buffer:tensor_map"
                : lua_pushfstring(L, "a struct value of %d bytes, made by calling a gpu.struct", (int)param->size));
    check_layout(L, param, site, of);
    value_encode(L, index, of, to, site, &launch->visitor);
}

static void check_argument(lua_State *L, size_t position, pending_launch *launch)
{
    const kernel *self = launch->request.kernel;
    signature_param *param = &self->params.params[position];
    const value_site site = {.name = self->name, .index = (lua_Integer)position + 1, .spelling = param->spelling};
    char *to = (char *)launch->arguments + self->params.offsets[position];
    int index = 3 + (int)position;
    if (param->pointer || param->code != SIGNATURE_OPAQUE) {
        uint64_t bits =
            param->pointer ? check_pointer(L, index, param, &site, launch) : check_number(L, index, param->code, &site);
        elements_store(to, (unsigned)param->size, bits);
    } else {
        check_aggregate(L, index, param, &site, to, launch);
    }
}

RARE static const char *push_signature(lua_State *L, const kernel *self)
{
    lua_pushfstring(L, "%s(", self->name);
    for (size_t i = 0; i < self->params.count; i++) {
        lua_pushfstring(L, "%s%s", i ? ", " : "", self->params.params[i].spelling);
        lua_concat(L, 2);
    }
    lua_pushliteral(L, ")");
    lua_concat(L, 2);
    return lua_tostring(L, -1);
}

static void check_launch(lua_State *L, pending_launch *launch)
{
    kernel *self = self_of(L);
    int given = lua_gettop(L) - 2, wanted = (int)self->params.count;
    launch->visitor.add = use_buffer;
    launch->used[0] = &self->base;
    launch->request.kernel = self;
    launch->request.arguments = launch->arguments;
    launch->request.used = launch->used;
    launch->request.used_count = 1;
    configuration_check(L, 2, &launch->request);
    if (given < wanted)
        check_fail(L, "%s takes %d argument%s, got %d: argument %d is missing", push_signature(L, self), wanted,
                   wanted == 1 ? "" : "s", given, given + 1);
    if (given > wanted)
        check_fail(L, "%s takes %d argument%s, got %d", push_signature(L, self), wanted, wanted == 1 ? "" : "s", given);
    for (size_t i = 0; i < self->params.count; i++)
        check_argument(L, i, launch);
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

/* The first three have the same positions as the module's fields, which answer for them. */
enum { LOG, PTX, CUBIN, NAME, SIGNATURE, REGISTERS, SHARED_BYTES, LOCAL_BYTES, MAX_THREADS };
static const char *const fields[] = {"log",          "ptx",         "cubin",       "name",    "signature", "registers",
                                     "shared_bytes", "local_bytes", "max_threads", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    const kernel *self = (kernel *)base;
    const int64_t numbers[] = {self->facts.registers, self->facts.shared_bytes, self->facts.local_bytes,
                               self->facts.max_threads};
    if (which <= CUBIN)
        bind_module.field(L, &self->module->base, which);
    else if (which == NAME)
        lua_pushstring(L, self->name);
    else if (which == SIGNATURE)
        push_signature(L, self);
    else
        stack_push_known(L, numbers[which - REGISTERS]);
}

static void describe(lua_State *L, object *base)
{
    lua_pushfstring(L, "kernel %s on %s", push_signature(L, (kernel *)base), context_of(base)->device->id);
}

static const luaL_Reg methods[] = {
    {"launch", launch_once}, {"bind", bind_arguments}, {"occupancy", occupancy}, {"sass", sass}, {NULL, NULL}};

const handle_type bind_kernel = {.class = &module_kernel_class,
                                 .methods = methods,
                                 .fields = fields,
                                 .field = field,
                                 .describe = describe,
                                 .hot_methods = true};
