#include "bind/types/types.h"

static stream_event *self_of(lua_State *L)
{
    return handle_check(L, 1, &stream_event_class, NULL);
}

static int sync_event(lua_State *L)
{
    check_no_options(L, 2, "sync");
    stream_event *self = self_of(L);
    check_status(L, RECORDED(stream_event_sync(self), OP_SYNC, {"event"}));
    return 0;
}

static int done(lua_State *L)
{
    check_no_options(L, 2, "done");
    bool answer = false;
    check_status(L, stream_event_done(self_of(L), &answer));
    lua_pushboolean(L, answer);
    return 1;
}

static int elapsed(lua_State *L)
{
    check_no_options(L, 3, "elapsed");
    stream_event *self = self_of(L);
    stream_event *later = handle_check(L, 2, &stream_event_class, "the later event");
    double seconds = 0;
    check_status(L, RECORDED(stream_event_elapsed(self, later, &seconds), OP_SYNC, {"event"}));
    lua_pushnumber(L, seconds);
    return 1;
}

static void describe(lua_State *L, object *base)
{
    lua_pushfstring(L, "event on %s", context_of(base)->device->id);
}

static const luaL_Reg methods[] = {{"sync", sync_event}, {"done", done}, {"elapsed", elapsed}, {NULL, NULL}};
static const char *const fields[] = {"context", NULL};

const handle_type bind_event = {
    .class = &stream_event_class, .methods = methods, .fields = fields, .describe = describe};
