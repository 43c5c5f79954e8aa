/* What the buffer methods that are written in Lua (gpulua.api.buffers) need from C. */
#include "bind/args/region.h"
#include "bind/types/buffer.h"
#include "core/memory/transfer.h"

/* The arguments of native.buffer_operation. */
enum { KIND = 1, BUFFER, STREAM, ACTION };

static int run_operation(lua_State *L)
{
    buffer *self = handle_check(L, BUFFER, &buffer_class, NULL);
    transfer_place at;
    check_status(L, transfer_enter(self, self, handle_check_or_nil(L, STREAM, &stream_class, "stream"), &at));
    lua_settop(L, ACTION);
    lua_pushboolean(L, at.waits);
    lua_call(L, 1, 1);
    check_status(L, transfer_leave(at));
    return 1;
}

/* Calls an action that queues work for a buffer, ordered as fill's work is, and as one entry of a profile. The
   action is told whether the operation waits for that work, and its result is returned. */
static int buffer_operation(lua_State *L)
{
    static const operation operations[] = {OP_ASSIGN, OP_CONVERT, OP_REDUCE};
    int kind = check_choice(L, KIND, "the operation", (const char *[]){"assign", "convert", "reduce", NULL});
    const buffer *self = handle_check(L, BUFFER, &buffer_class, NULL);
    if (operations[kind] == OP_REDUCE)
        check_status(L, capture_refuse_wait());
    if (!recorder_on || capture_current())
        return run_operation(L);
    return region_call(L, run_operation, &(recorder_call){.operation = operations[kind], {self->name}});
}

/* Returns whether two buffers share memory, and whether they begin at one address and have elements of one size. */
static int overlap(lua_State *L)
{
    const buffer *a = handle_check(L, 1, &buffer_class, NULL), *b = handle_check(L, 2, &buffer_class, NULL);
    lua_pushboolean(L, buffer_overlaps(a, b));
    lua_pushboolean(L, a->address == b->address && a->type->size == b->type->size);
    return 2;
}

/* Clears a buffer in host memory at once, even inside a capture. No queued work may be using it. */
static int zero(lua_State *L)
{
    buffer *self = handle_check(L, 1, &buffer_class, NULL);
    luaL_argcheck(L, buffer_on_host(self), 1, "not in host memory");
    check_status(L, object_acquire(&self->base));
    memset(self->address, 0, self->bytes);
    object_unuse(&self->base);
    lua_settop(L, 1);
    return 1;
}

static int make_internal(lua_State *L)
{
    object *self = handle_object(L, 1);
    luaL_argexpected(L, self, 1, "handle");
    self->internal = true;
    lua_settop(L, 1);
    return 1;
}

static int is_open(lua_State *L)
{
    const object *self = handle_object(L, 1);
    lua_pushboolean(L, self && !object_closed(self));
    return 1;
}

const luaL_Reg bind_buffer_natives[] = {{"buffer_operation", buffer_operation}, {"overlap", overlap}, {"zero", zero},
                                        {"make_internal", make_internal},       {"is_open", is_open}, {NULL, NULL}};
