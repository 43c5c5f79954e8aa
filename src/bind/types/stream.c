#include "bind/types/types.h"
#include "core/capture.h"
#include "core/memory/foreign.h"

/* A new stream speeds up the collector only once many objects exist. A loop that closes each stream would otherwise pay
   for collections that free nothing. */
enum { STREAM_WEIGHT = 16 << 10, FEW_OBJECTS = 128 };

int bind_context_stream(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    int option = check_options(L, 2, (const char *[]){"priority", NULL});
    int priority = (int)check_integer_or(L, option, "priority", -100, 100, 0);
    stream **made = handle_start(L);
    size_t weight = object_count() > FEW_OBJECTS ? STREAM_WEIGHT : 0;
    return handle_finish(L, RECORDED(stream_new(owner, priority, made), OP_STREAM_OPEN), weight);
}

static stream *self_of(lua_State *L)
{
    return handle_check(L, 1, &stream_class, NULL);
}

static int record(lua_State *L)
{
    check_no_options(L, 2, "record");
    stream *self = self_of(L);
    stream_event **made = handle_start(L);
    return handle_finish(L, RECORDED_WORK(stream_record(self, made), OP_EVENT_RECORD), 0);
}

static int wait_for(lua_State *L)
{
    check_no_options(L, 3, "wait");
    stream *self = self_of(L);
    stream_event *event = handle_check(L, 2, &stream_event_class, "the event to wait for");
    check_status(L, RECORDED_WORK(stream_wait(self, event), OP_EVENT_WAIT));
    return 0;
}

static int sync_stream(lua_State *L)
{
    check_no_options(L, 2, "sync");
    stream *self = self_of(L);
    check_status(L, RECORDED(stream_sync(self), OP_SYNC, {"stream"}));
    return 0;
}

static int done(lua_State *L)
{
    check_no_options(L, 2, "done");
    bool answer = false;
    check_status(L, stream_done(self_of(L), &answer));
    lua_pushboolean(L, answer);
    return 1;
}

enum { PRIORITY, HANDLE };
static const char *const fields[] = {"priority", "handle", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    stream *self = (stream *)base;
    if (which == HANDLE)
        check_status(L, foreign_expose_stream(self));
    lua_pushinteger(L, which == HANDLE ? (lua_Integer)self->native : self->priority);
}

static void describe(lua_State *L, object *base)
{
    lua_pushfstring(L, "%sstream on %s", base->counted == base ? "" : "default ", context_of(base)->device->id);
}

static const luaL_Reg methods[] = {
    {"record", record}, {"wait", wait_for}, {"sync", sync_stream}, {"done", done}, {NULL, NULL}};

const handle_type bind_stream = {
    .class = &stream_class, .methods = methods, .fields = fields, .field = field, .describe = describe};
