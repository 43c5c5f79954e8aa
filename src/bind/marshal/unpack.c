#include <math.h>
#include <string.h>

#include "bind/args/handle.h"
#include "bind/args/stack.h"
#include "bind/marshal/format.h"
#include "bind/marshal/marshal.h"
#include "bind/marshal/named.h"

typedef struct {
    lua_State *L;
    marshal_globals push_globals;
    const char *at;
    const char *name;          /* of the variable being unpacked */
    int sent, added, names;    /* stack positions of lists: the values sent before, the new ones, and their variables */
    lua_Integer before, count; /* the lengths of the first two */
} unpacker;

void marshal_new_refs(lua_State *L)
{
    lua_createtable(L, MARSHAL_NAMES, 0);
    for (int part = 1; part <= MARSHAL_NAMES; part++) {
        lua_newtable(L);
        lua_rawseti(L, -2, part);
    }
}

void marshal_push_sent(lua_State *L, int refs, lua_Integer number)
{
    lua_rawgeti(L, refs, MARSHAL_VALUES);
    lua_rawgeti(L, -1, number);
    lua_remove(L, -2);
}

static const char *take(unpacker *self, size_t size)
{
    self->at += size;
    return self->at - size;
}

#define TAKE(self, T) (*(T *)memcpy(&(T){0}, take(self, sizeof(T)), sizeof(T)))

static void add_new(unpacker *self, const char *name)
{
    lua_pushvalue(self->L, -1);
    lua_rawseti(self->L, self->added, ++self->count);
    lua_pushstring(self->L, name);
    lua_rawseti(self->L, self->names, self->count);
}

static void push_counted(unpacker *self, marshal_tag tag)
{
    size_t length = (size_t)TAKE(self, lua_Integer);
    const char *bytes = take(self, length);
    if (tag == MARSHAL_STRING)
        lua_pushlstring(self->L, bytes, length);
    else if (tag == MARSHAL_NAMED)
        named_push(self->L, bytes, length);
    else if (luaL_loadbufferx(self->L, bytes, length, self->name, "b") == LUA_OK)
        add_new(self, self->name);
    else
        lua_error(self->L);
}

static void push_value(unpacker *self)
{
    lua_State *L = self->L;
    marshal_tag tag = (marshal_tag)TAKE(self, char);
    switch (tag) {
    case MARSHAL_FALSE:
    case MARSHAL_TRUE:
        lua_pushboolean(L, tag == MARSHAL_TRUE);
        break;
    case MARSHAL_INTEGER:
        lua_pushinteger(L, TAKE(self, lua_Integer));
        break;
    case MARSHAL_FLOAT:
        lua_pushnumber(L, TAKE(self, lua_Number));
        break;
    case MARSHAL_POINTER:
        lua_pushlightuserdata(L, TAKE(self, void *));
        break;
    case MARSHAL_C_FUNCTION:
        lua_pushcfunction(L, TAKE(self, lua_CFunction));
        break;
    case MARSHAL_OBJECT:
        handle_push(L, TAKE(self, void *));
        break;
    case MARSHAL_STRING:
    case MARSHAL_NAMED:
    case MARSHAL_NEW_FUNCTION:
        push_counted(self, tag);
        break;
    case MARSHAL_SENT:
    case MARSHAL_REPEAT:
        lua_rawgeti(L, tag == MARSHAL_SENT ? self->sent : self->added, TAKE(self, lua_Integer));
        break;
    case MARSHAL_NEW_TABLE:
        lua_newtable(L);
        add_new(self, self->name);
        break;
    case MARSHAL_NEW_GLOBALS:
        self->push_globals(L, self->before + self->count + 1);
        add_new(self, NULL);
        break;
    default:
        lua_pushnil(L);
    }
}

static void fill_table(unpacker *self, int table)
{
    lua_State *L = self->L;
    for (push_value(self); !lua_isnil(L, -1); push_value(self)) {
        push_value(self);
        lua_rawset(L, table);
    }
    push_value(self);
    if (lua_istable(L, -1)) {
        /* Hide __gc while the metatable is set, which is when Lua looks for it, so that a copy has no finalizer. */
        int metatable = lua_gettop(L);
        lua_pushliteral(L, "__gc");
        lua_pushliteral(L, "__gc");
        lua_rawget(L, metatable);
        lua_pushliteral(L, "__gc");
        lua_pushnil(L);
        lua_rawset(L, metatable);
        lua_pushvalue(L, metatable);
        lua_setmetatable(L, table);
        lua_rawset(L, metatable);
    }
}

static void fill_upvalues(unpacker *self, int function)
{
    lua_State *L = self->L;
    for (int i = 1; (self->name = lua_getupvalue(L, function, i)); i++, lua_settop(L, function)) {
        if (*self->at == MARSHAL_SAME_UPVALUE) {
            self->at++;
            int position = (int)TAKE(self, lua_Integer);
            push_value(self);
            lua_upvaluejoin(L, function, i, -1, position);
        } else {
            push_value(self);
            lua_setupvalue(L, function, i);
        }
    }
}

/* Pushes a table of a table's present entries, or of a function's present upvalues. */
static void push_snapshot(lua_State *L, int value)
{
    if (lua_istable(L, value)) {
        stack_push_copy(L, value);
        return;
    }
    lua_newtable(L);
    for (int i = 1; lua_getupvalue(L, value, i); i++)
        lua_rawseti(L, -2, i);
}

/* Numbers the new values in the reference table, and stores a snapshot of each for marshal_find_write. */
static void number_sent(const unpacker *self, int refs)
{
    lua_State *L = self->L;
    lua_rawgeti(L, refs, MARSHAL_NUMBERS);
    lua_rawgeti(L, refs, MARSHAL_SNAPSHOTS);
    lua_rawgeti(L, refs, MARSHAL_NAMES);
    int names = lua_gettop(L), snapshots = names - 1, numbers = names - 2;
    for (lua_Integer i = 1; i <= self->count; i++) {
        lua_rawgeti(L, self->added, i);
        if (lua_rawgeti(L, self->names, i) != LUA_TNIL) {
            push_snapshot(L, names + 1);
            lua_rawseti(L, snapshots, self->before + i);
        }
        lua_rawseti(L, names, self->before + i);
        lua_pushvalue(L, -1);
        lua_rawseti(L, self->sent, self->before + i);
        lua_pushinteger(L, self->before + i);
        lua_rawset(L, numbers);
    }
}

void marshal_unpack(lua_State *L, int refs, const char *name, marshal_globals push_globals, const char **at)
{
    luaL_checkstack(L, 24, NULL);
    unpacker self = {.L = L, .push_globals = push_globals, .at = *at, .name = name};
    if (**at <= MARSHAL_NAMED) {
        push_value(&self);
        *at = self.at;
        return;
    }
    lua_rawgeti(L, refs, MARSHAL_VALUES);
    self.sent = lua_gettop(L);
    self.added = self.sent + 1;
    self.names = self.sent + 2;
    self.before = (lua_Integer)lua_rawlen(L, self.sent);
    lua_newtable(L);
    lua_newtable(L);
    push_value(&self);
    int root = lua_gettop(L);
    for (lua_Integer i = 1; i <= self.count; i++, lua_settop(L, root)) {
        lua_rawgeti(L, self.names, i);
        self.name = lua_tostring(L, -1);
        if (!self.name)
            continue;
        if (lua_rawgeti(L, self.added, i) == LUA_TTABLE)
            fill_table(&self, lua_gettop(L));
        else
            fill_upvalues(&self, lua_gettop(L));
    }
    if (push_globals)
        number_sent(&self, refs);
    lua_copy(L, root, self.sent);
    lua_settop(L, self.sent);
    *at = self.at;
}

/* Pops two values, and returns whether they are the same. Two NaNs are. */
static bool pop_same(lua_State *L)
{
    bool same = lua_rawequal(L, -1, -2) || (lua_type(L, -1) == LUA_TNUMBER && lua_type(L, -2) == LUA_TNUMBER &&
                                            isnan(lua_tonumber(L, -1)) && isnan(lua_tonumber(L, -2)));
    lua_pop(L, 2);
    return same;
}

static bool contained(lua_State *L, int part, int whole)
{
    for (lua_pushnil(L); lua_next(L, part);) {
        lua_pushvalue(L, -2);
        lua_rawget(L, whole);
        if (!pop_same(L))
            return false;
    }
    return true;
}

const char *marshal_find_write(lua_State *L, int refs)
{
    lua_rawgeti(L, refs, MARSHAL_VALUES);
    lua_rawgeti(L, refs, MARSHAL_NAMES);
    lua_rawgeti(L, refs, MARSHAL_SNAPSHOTS);
    int snapshots = lua_gettop(L), names = snapshots - 1, values = snapshots - 2, value = snapshots + 1,
        snapshot = snapshots + 2;
    for (lua_Integer i = 1; lua_rawgeti(L, values, i) != LUA_TNIL; i++, lua_settop(L, snapshots)) {
        if (lua_rawgeti(L, snapshots, i) == LUA_TNIL)
            continue;
        if (lua_istable(L, value) && !(contained(L, value, snapshot) && contained(L, snapshot, value))) {
            lua_rawgeti(L, names, i);
            return lua_tostring(L, -1);
        }
        const char *upvalue;
        for (int position = 1; (upvalue = lua_getupvalue(L, value, position)); position++) {
            lua_rawgeti(L, snapshot, position);
            if (!pop_same(L))
                return upvalue;
        }
    }
    return NULL;
}
