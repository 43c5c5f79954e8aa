#include "bind/types/body.h"

#include "core/graph/flow.h"
#include "core/kernel/host_call.h"
#include "core/kernel/launch.h"

void body_check(lua_State *L, int index, const char *what)
{
    const object *handle = handle_object(L, index);
    const object_class *class = handle ? handle->class : NULL;
    if (class == &launch_bound_class || class == &host_call_bound_class || class == &graph_class ||
        class == &flow_class)
        handle_check(L, index, class, what);
    else if (lua_istable(L, index) && luaL_getmetafield(L, index, "__call") != LUA_TNIL)
        lua_pop(L, 1);
    else if (!lua_isfunction(L, index))
        check_expected(L, index, what, "a bound launch or call, a graph, a flow or a function(stream)");
}

body_caller body_begin(lua_State *L, context *on)
{
    handle_push(L, &on->default_stream.base);
    lua_pushnil(L);
    return (body_caller){.L = L, .stream = lua_gettop(L) - 1, .error = lua_gettop(L)};
}

static void push_body(const body_place *place)
{
    if (place->entry)
        lua_rawgeti(place->caller->L, place->index, place->entry);
    else
        lua_pushvalue(place->caller->L, place->index);
}

static status call_bound(void *bound, stream *on)
{
    return launch_run(bound, on);
}

static status call_script(void *data, stream *on)
{
    const body_place *place = data;
    body_caller *caller = place->caller;
    push_body(place);
    lua_pushvalue(caller->L, caller->stream);
    if (lua_pcall(caller->L, 1, 0, 0) == LUA_OK)
        return STATUS_OK;
    lua_replace(caller->L, caller->error);
    caller->raised = true;
    return FAIL("the body raised an error");
}

scope_body body_find(body_place *place, const char *what, const char *user)
{
    lua_State *L = place->caller->L;
    push_body(place);
    bool absent = !lua_toboolean(L, -1);
    object *handle = handle_object(L, -1);
    lua_pop(L, 1);
    if (handle && handle->context != handle_object(L, place->caller->stream)->context)
        check_fail(L, "%s belongs to another context than the %s", what, user);
    if (!handle)
        return (scope_body){absent ? NULL : call_script, place, .handle = NULL};
    if (handle->class == &host_call_bound_class)
        return host_call_as_body((host_call_bound *)handle);
    return handle->class == &launch_bound_class ? (scope_body){call_bound, handle, .handle = handle}
                                                : graph_as_body((graph *)handle);
}

subject body_find_subject(body_place places[2], uint64_t seed, const char *user)
{
    lua_State *L = places->caller->L;
    subject found = {.body = body_find(&places[0], "the body", user), .seed = seed};
    found.reset = body_find(&places[1], "reset", user);
    push_body(&places[1]);
    found.steady = lua_isboolean(L, -1);
    lua_pop(L, 1);
    return found;
}

void body_finish(const body_caller *caller, status outcome)
{
    if (caller->raised) {
        lua_pushvalue(caller->L, caller->error);
        lua_error(caller->L);
    }
    check_status(caller->L, outcome);
}
