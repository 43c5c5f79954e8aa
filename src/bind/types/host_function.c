/* Host functions and their bound calls. */
#include "bind/args/arguments.h"
#include "bind/args/region.h"
#include "bind/types/module.h"
#include "bind/types/types.h"
#include "core/kernel/host_call.h"

enum { LIBRARY_WEIGHT = 1 << 20 };

int bind_compile_host_function(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    compile_request request = bind_check_request(L, 2);
    request.library = true;
    return handle_finish(L, host_function_compile(owner, &request, handle_start(L)), LIBRARY_WEIGHT);
}

static host_call check_call(lua_State *L, arguments *given)
{
    host_function *self = handle_check(L, 1, &host_function_class, NULL);
    given->for_host_code = true;
    memset(given->bytes, 0, self->values.bytes);
    arguments_check(L, 2, lua_gettop(L), &self->base, self->name, &self->params, given);
    return (host_call){self, given->bytes, given->used, given->used_count};
}

static void push_number(lua_State *L, int code, const unsigned char *from)
{
    if (code == SIGNATURE_BOOL)
        lua_pushboolean(L, *from);
    else if (code == SIGNATURE_CHAR)
        lua_pushinteger(L, (char)*from);
    else
        value_push(L, type_of_scalar((scalar)code), (const char *)from);
}

/* Pushes the function's result, and then the new value of each reference to a scalar. */
static int push_results(lua_State *L, const host_function *of, const host_call_results *results)
{
    int count = 0;
    for (size_t i = 0; results->exist && i < of->values.count; i++) {
        if (of->roles[i] == (i == 0 ? HOST_FUNCTION_VALUE : HOST_FUNCTION_UPDATED)) {
            luaL_checkstack(L, 1, NULL);
            push_number(L, of->values.params[i].code, results->bytes + of->values.offsets[i]);
            count++;
        }
    }
    return count;
}

static int call_once(lua_State *L)
{
    arguments given;
    host_call_results results;
    const host_call call = check_call(L, &given);
    check_status(L, host_call_now(&call, &results));
    return push_results(L, call.function, &results);
}

static int check_and_bind(lua_State *L)
{
    arguments given;
    const host_call call = check_call(L, &given);
    return handle_finish(L, host_call_bind(&call, handle_start(L)), 0);
}

static int bind_arguments(lua_State *L)
{
    const host_function *self = handle_check(L, 1, &host_function_class, NULL);
    return region_call(L, check_and_bind, &(recorder_call){.operation = OP_BIND, {self->name}});
}

enum { NAME, SIGNATURE, LOG };
static const char *const fields[] = {"name", "signature", "log", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    const host_function *self = (host_function *)base;
    if (which == SIGNATURE)
        arguments_push_signature(L, self->name, &self->params);
    else
        lua_pushstring(L, which == NAME ? self->name : self->log);
}

static void describe(lua_State *L, object *base)
{
    field(L, base, SIGNATURE);
    lua_pushfstring(L, "host function %s on %s", lua_tostring(L, -1), context_of(base)->device->id);
}

static const luaL_Reg methods[] = {{"bind", bind_arguments}, {NULL, NULL}};
static const luaL_Reg metamethods[] = {{"__call", call_once}, {NULL, NULL}};

const handle_type bind_host_function = {.class = &host_function_class,
                                        .methods = methods,
                                        .fields = fields,
                                        .field = field,
                                        .describe = describe,
                                        .metamethods = metamethods};

static int call_bound(lua_State *L)
{
    host_call_results results;
    host_call_bound *self = handle_check(L, 1, &host_call_bound_class, NULL);
    stream *on = handle_check_or_nil(L, 2, &stream_class, "the argument of a bound call");
    check_status(L, host_call_run(self, on, &results));
    return push_results(L, self->call.function, &results);
}

static void describe_bound(lua_State *L, object *base)
{
    lua_pushfstring(L, "bound call of %s on %s", ((host_call_bound *)base)->call.function->name,
                    context_of(base)->device->id);
}

static const luaL_Reg bound_metamethods[] = {{"__call", call_bound}, {NULL, NULL}};
static const char *const bound_fields[] = {"context", NULL};

const handle_type bind_bound_call = {.class = &host_call_bound_class,
                                     .fields = bound_fields,
                                     .describe = describe_bound,
                                     .metamethods = bound_metamethods};
