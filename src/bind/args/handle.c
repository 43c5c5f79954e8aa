#include "bind/args/handle.h"

#include <limits.h>

#include "base/suggest.h"
#include "bind/args/stack.h"
#include "core/stream.h"

enum { CONTEXT_FIELD = -1 };

typedef struct {
    const void *mark; /* &handles_key, which identifies a handle faster than its metatable would */
    object *object;
} handle;

/* Its address is a handle's mark, the registry's key for the weak table from object to handle, and a metatable's key
   for its handle_type. */
static const char handles_key;

object *handle_object(lua_State *L, int index)
{
    const handle *found = lua_touserdata(L, index);
    return found && lua_rawlen(L, index) == sizeof *found && found->mark == &handles_key ? found->object : NULL;
}

CHECK_RAISES static void fail_check(lua_State *L, int index, const object_class *class, const char *what)
{
    object *self = handle_object(L, index);
    if (self && self->class == class)
        check_fail(L, "%s%sthe %s is closed%s", what ? what : "", what ? ": " : "", class->name,
                   self->counted->closed && !(self->context && self->context->closed) ? "" : ", with its context");
    const char *got = check_describe(L, index), *article = class == &stream_event_class ? "an" : "a";
    if (what)
        check_fail(L, "%s must be %s %s, got %s", what, article, class->name, got);
    check_fail(L, "this is a method of %s %s, but was called on %s; call it with ':'", article, class->name, got);
}

void *handle_check(lua_State *L, int index, const object_class *class, const char *what)
{
    object *self = handle_object(L, index);
    if (!self || self->class != class || object_closed(self))
        fail_check(L, index, class, what);
    return self;
}

void *handle_check_or_nil(lua_State *L, int index, const object_class *class, const char *what)
{
    return lua_isnoneornil(L, index) ? NULL : handle_check(L, index, class, what);
}

void *handle_start(lua_State *L)
{
    luaL_checkstack(L, 8, NULL);
    handle *made = lua_newuserdatauv(L, sizeof *made, 1);
    *made = (handle){&handles_key, NULL};
    return &made->object;
}

/* The __index of a table from copy_with_methods. It calls the type's __index (upvalue 1) on the handle (upvalue 2). */
static int index_handle(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushvalue(L, 2);
    lua_call(L, 2, 1);
    return 1;
}

/* Replaces the metatable on top of the stack, above its handle, with a copy whose __index is a table of the methods. */
static void copy_with_methods(lua_State *L, const handle_type *type)
{
    int shared = lua_gettop(L);
    stack_push_copy(L, shared);
    lua_newtable(L);
    luaL_setfuncs(L, type->methods, 0);
    lua_createtable(L, 0, 1);
    lua_getfield(L, shared, "__index");
    lua_pushvalue(L, shared - 1);
    lua_pushcclosure(L, index_handle, 2);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    lua_setfield(L, -2, "__index");
    lua_replace(L, shared);
}

/* Gives the new handle on top of the stack its metatable, and records it as the object's. If this state already has a
   handle of the object, that one replaces the new one. */
static void intern(lua_State *L)
{
    object *self = handle_object(L, -1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, self->class);
    lua_rawgetp(L, -1, &handles_key);
    const handle_type *type = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (type->hot_methods)
        copy_with_methods(L, type);
    lua_setmetatable(L, -2);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &handles_key);
    if (lua_rawgetp(L, -1, self) == LUA_TNIL) {
        lua_pushvalue(L, -3);
        lua_rawsetp(L, -3, self);
        lua_pop(L, 2);
    } else {
        ((handle *)lua_touserdata(L, -3))->object = NULL;
        object_drop(self);
        lua_replace(L, -3);
        lua_pop(L, 1);
    }
}

RARE void handle_push(lua_State *L, object *self)
{
    *(object **)handle_start(L) = self;
    object_hold(self);
    intern(L);
}

int handle_finish(lua_State *L, status outcome, size_t weight)
{
    check_status(L, outcome);
    object *made = handle_object(L, -1);
    if (made->site == RECORDER_UNLISTED)
        made->site = recorder_site();
    intern(L);
    /* Always step: a handle with a finalizer survives one extra cycle, so even small ones would pile up. */
    size_t kilobytes = 1 + weight / 1024;
    if (lua_gc(L, LUA_GCISRUNNING) == 1)
        lua_gc(L, LUA_GCSTEP, kilobytes < INT_MAX ? (int)kilobytes : INT_MAX);
    return 1;
}

static const handle_type *own_type(lua_State *L)
{
    return lua_touserdata(L, lua_upvalueindex(1));
}

/* Returns the object of argument 1, which may be closed. */
static object *check_self(lua_State *L)
{
    object *self = handle_object(L, 1);
    return self && self->class == own_type(L)->class ? self : handle_check(L, 1, own_type(L)->class, NULL);
}

static int on_gc(lua_State *L)
{
    object *self = handle_object(L, 1);
    if (self) {
        ((handle *)lua_touserdata(L, 1))->object = NULL;
        object_drop(self);
    }
    return 0;
}

static int on_close(lua_State *L)
{
    if (lua_isuserdata(L, 1) && !handle_object(L, 1)) /* a finalizer may close a handle whose __gc has run */
        return 0;
    object *self = check_self(L);
    if (own_type(L)->close) {
        status outcome = own_type(L)->close(self);
        if (lua_isnoneornil(L, 2)) /* otherwise __close is unwinding an error, which must not be replaced */
            check_status(L, outcome);
    } else {
        object_close(self);
        object_drain(false);
    }
    return 0;
}

static int on_tostring(lua_State *L)
{
    object *self = check_self(L);
    own_type(L)->describe(L, self);
    if (object_closed(self))
        lua_pushfstring(L, "%s (closed)", lua_tostring(L, -1));
    return 1;
}

static _Noreturn void fail_unknown_key(lua_State *L)
{
    const handle_type *type = own_type(L);
    if (lua_type(L, 2) == LUA_TNUMBER && type->index_hint)
        check_fail(L, "%s", type->index_hint);
    suggest nearest = {.typed = luaL_tolstring(L, 2, NULL)};
    for (lua_pushnil(L); lua_next(L, lua_upvalueindex(2)); lua_pop(L, 1))
        suggest_offer(&nearest, lua_tostring(L, -2));
    check_fail(L, "the %s has no field '%s'%s", type->class->name, nearest.typed, suggest_text(&nearest));
}

/* The __index of every type. Upvalue 2 maps a method's name to the method, and a field's name to its number. */
static int on_index(lua_State *L)
{
    lua_pushvalue(L, 2);
    int found = lua_rawget(L, lua_upvalueindex(2));
    if (found == LUA_TNIL)
        fail_unknown_key(L);
    if (found != LUA_TNUMBER)
        return 1;
    int which = (int)lua_tointeger(L, -1);
    object *self = handle_check(L, 1, own_type(L)->class, NULL);
    if (which == CONTEXT_FIELD)
        handle_push(L, self->context);
    else
        own_type(L)->field(L, self, which);
    return 1;
}

static int on_newindex(lua_State *L)
{
    if (lua_type(L, 2) == LUA_TNUMBER)
        fail_unknown_key(L);
    check_fail(L, "cannot set '%s': the fields of the %s are read-only", luaL_tolstring(L, 2, NULL),
               own_type(L)->class->name);
}

static void push_members(lua_State *L, const handle_type *type)
{
    lua_newtable(L);
    if (type->methods)
        luaL_setfuncs(L, type->methods, 0);
    for (int i = 0; type->fields[i]; i++)
        stack_set_integer(L, type->fields[i], strcmp(type->fields[i], "context") == 0 ? CONTEXT_FIELD : i);
    lua_pushlightuserdata(L, (void *)type);
    lua_pushcclosure(L, on_close, 1);
    lua_setfield(L, -2, "close");
}

int handle_push_members(lua_State *L)
{
    luaL_getsubtable(L, LUA_REGISTRYINDEX, "gpulua.members");
    return 1;
}

void handle_register(lua_State *L, const handle_type *type)
{
    static const luaL_Reg shared[] = {
        {"__gc", on_gc},       {"__close", on_close},       {"__tostring", on_tostring},
        {"__index", on_index}, {"__newindex", on_newindex}, {NULL, NULL},
    };
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &handles_key) == LUA_TNIL) {
        lua_newtable(L);
        lua_createtable(L, 0, 1);
        stack_set_string(L, "__mode", "v");
        lua_setmetatable(L, -2);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &handles_key);
    }
    lua_pop(L, 1);
    lua_createtable(L, 0, 8);
    lua_pushlightuserdata(L, (void *)type);
    push_members(L, type);
    handle_push_members(L);
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, type->class->name);
    lua_pop(L, 1);
    luaL_setfuncs(L, shared, 2);
    if (type->metamethods)
        luaL_setfuncs(L, type->metamethods, 0);
    lua_pushlightuserdata(L, (void *)type);
    lua_rawsetp(L, -2, &handles_key);
    stack_set_string(L, "__name", type->class->name);
    stack_set_string(L, "__metatable", type->class->name);
    lua_rawsetp(L, LUA_REGISTRYINDEX, type->class);
}
