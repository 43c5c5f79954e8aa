#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "bind/args/handle.h"
#include "bind/marshal/format.h"
#include "bind/marshal/marshal.h"
#include "bind/marshal/named.h"

typedef struct {
    lua_State *L;
    marshal_buffer *packed;
    bool send;
    const char *name; /* of the variable being packed */
    /* The stack positions of tables: */
    int sent;          /* value to its number in the reference table */
    int named;         /* value to its name in named.h */
    int positions;     /* new value to its position; also an upvalue's id to { function, position } */
    int added, names;  /* position to the new value, and to the variable that holds it */
    lua_Integer count; /* of new values */
} packer;

void marshal_put(lua_State *L, marshal_buffer *packed, const void *bytes, size_t size)
{
    if (packed->size + size > packed->capacity) {
        size_t capacity = 2 * (packed->size + size) + 256;
        char *larger = realloc(packed->bytes, capacity);
        if (!larger) {
            luaL_error(L, "not enough memory");
            return;
        }
        packed->bytes = larger;
        packed->capacity = capacity;
    }
    memcpy(packed->bytes + packed->size, bytes, size);
    packed->size += size;
}

void marshal_free(marshal_buffer *packed)
{
    for (size_t i = 0; i < packed->object_count; i++)
        object_drop(packed->objects[i]);
    free(packed->objects);
    free(packed->bytes);
    *packed = (marshal_buffer){0};
}

static void put(const packer *self, marshal_tag tag, const void *data, size_t size)
{
    marshal_put(self->L, self->packed, &(char){(char)tag}, 1);
    if (size)
        marshal_put(self->L, self->packed, data, size);
}

static void put_integer(const packer *self, marshal_tag tag, lua_Integer number)
{
    put(self, tag, &number, sizeof number);
}

static void put_string(const packer *self, marshal_tag tag, int index)
{
    size_t length;
    const char *text = lua_tolstring(self->L, index, &length);
    put_integer(self, tag, (lua_Integer)length);
    marshal_put(self->L, self->packed, text, length);
}

static bool put_plain(const packer *self, int index)
{
    lua_State *L = self->L;
    int kind = lua_type(L, index);
    if (kind == LUA_TNIL || kind == LUA_TBOOLEAN)
        put(self, kind == LUA_TNIL ? MARSHAL_NIL : lua_toboolean(L, index) ? MARSHAL_TRUE : MARSHAL_FALSE, NULL, 0);
    else if (lua_isinteger(L, index))
        put_integer(self, MARSHAL_INTEGER, lua_tointeger(L, index));
    else if (kind == LUA_TNUMBER)
        put(self, MARSHAL_FLOAT, &(lua_Number){lua_tonumber(L, index)}, sizeof(lua_Number));
    else if (kind == LUA_TSTRING)
        put_string(self, MARSHAL_STRING, index);
    else if (kind == LUA_TLIGHTUSERDATA)
        put(self, MARSHAL_POINTER, &(void *){lua_touserdata(L, index)}, sizeof(void *));
    else
        return false;
    return true;
}

static bool put_object(const packer *self, int index)
{
    object *found = handle_object(self->L, index);
    if (!found)
        return false;
    marshal_buffer *packed = self->packed;
    if ((packed->object_count & (packed->object_count - 1)) == 0)
        packed->objects = memory_resize(packed->objects, 2 * packed->object_count, sizeof(object *));
    object_hold(packed->objects[packed->object_count++] = found);
    put(self, MARSHAL_OBJECT, &found, sizeof(object *));
    return true;
}

/* Packs the number or the name that `table` has for the value. Returns false if it has none. */
static bool put_known(const packer *self, int index, int table, marshal_tag tag)
{
    lua_State *L = self->L;
    lua_pushvalue(L, index);
    int kind = lua_rawget(L, table);
    if (kind == LUA_TNUMBER)
        put_integer(self, tag, lua_tointeger(L, -1));
    else if (kind == LUA_TSTRING)
        put_string(self, tag, -1);
    lua_pop(L, 1);
    return kind != LUA_TNIL;
}

/* Records a new value, whose contents are packed later. With a NULL name it has no contents. */
static void add_new(packer *self, int index, const char *name)
{
    lua_State *L = self->L;
    lua_pushvalue(L, index);
    lua_pushinteger(L, ++self->count);
    lua_rawset(L, self->positions);
    lua_pushvalue(L, index);
    lua_rawseti(L, self->added, self->count);
    lua_pushstring(L, name);
    lua_rawseti(L, self->names, self->count);
}

static int write_code(lua_State *L, const void *bytes, size_t size, void *packed)
{
    marshal_put(L, packed, bytes, size);
    return 0;
}

static void put_function(packer *self, int index)
{
    put_integer(self, MARSHAL_NEW_FUNCTION, 0);
    size_t start = self->packed->size;
    lua_pushvalue(self->L, index);
    lua_dump(self->L, write_code, self->packed, false);
    lua_pop(self->L, 1);
    lua_Integer length = (lua_Integer)(self->packed->size - start);
    memcpy(self->packed->bytes + start - sizeof length, &length, sizeof length);
    add_new(self, index, self->name);
}

static bool is_globals(const packer *self, int index)
{
    lua_pushglobaltable(self->L);
    bool same = lua_rawequal(self->L, index, -1);
    lua_pop(self->L, 1);
    return lua_istable(self->L, index) && (same || strcmp(self->name, "_ENV") == 0);
}

static void put_value(packer *self, int index)
{
    lua_State *L = self->L;
    index = lua_absindex(L, index);
    if (put_plain(self, index) || put_object(self, index) || put_known(self, index, self->sent, MARSHAL_SENT) ||
        put_known(self, index, self->positions, MARSHAL_REPEAT))
        return;
    if (self->send && is_globals(self, index)) {
        put(self, MARSHAL_NEW_GLOBALS, NULL, 0);
        add_new(self, index, NULL);
    } else if (put_known(self, index, self->named, MARSHAL_NAMED)) {
        return;
    } else if (lua_istable(L, index)) {
        put(self, MARSHAL_NEW_TABLE, NULL, 0);
        add_new(self, index, self->name);
    } else if (lua_isfunction(L, index) && !lua_iscfunction(L, index)) {
        put_function(self, index);
    } else if (lua_iscfunction(L, index) && !lua_getupvalue(L, index, 1)) {
        put(self, MARSHAL_C_FUNCTION, &(lua_CFunction){lua_tocfunction(L, index)}, sizeof(lua_CFunction));
    } else {
        const char *kind = lua_isthread(L, index)     ? "coroutine"
                           : lua_isfunction(L, index) ? "C closure"
                                                      : "userdata (a file, say)";
        lua_pushfstring(L, "'%s' holds a %s, which cannot be copied %s a parallel_for worker%s", self->name, kind,
                        self->send ? "to" : "from", self->send ? "; make it inside the function instead" : "");
        lua_error(L);
    }
}

static void put_table_contents(packer *self, int table)
{
    lua_State *L = self->L;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        put_value(self, -2);
        put_value(self, -1);
    }
    put(self, MARSHAL_NIL, NULL, 0);
    if (!lua_getmetatable(L, table))
        lua_pushnil(L);
    put_value(self, -1);
}

static void put_upvalues(packer *self, int function)
{
    lua_State *L = self->L;
    int top = lua_gettop(L);
    for (int i = 1; (self->name = lua_getupvalue(L, function, i)); i++, lua_settop(L, top)) {
        void *id = lua_upvalueid(L, function, i);
        if (lua_rawgetp(L, self->positions, id) == LUA_TTABLE ||
            (self->send && lua_rawgetp(L, self->sent, id) == LUA_TTABLE)) {
            lua_rawgeti(L, -1, 1);
            lua_rawgeti(L, -2, 2);
            put_integer(self, MARSHAL_SAME_UPVALUE, lua_tointeger(L, -1));
            put_value(self, -2);
            continue;
        }
        lua_createtable(L, 2, 0);
        lua_pushvalue(L, function);
        lua_rawseti(L, -2, 1);
        lua_pushinteger(L, i);
        lua_rawseti(L, -2, 2);
        lua_rawsetp(L, self->positions, id);
        put_value(self, top + 1);
    }
}

/* Numbers the new values in the reference table. This comes last, so that a failure leaves that table unchanged. */
static void number_sent(const packer *self, int refs)
{
    lua_State *L = self->L;
    lua_rawgeti(L, refs, MARSHAL_VALUES);
    int values = lua_gettop(L);
    lua_Integer before = (lua_Integer)lua_rawlen(L, values);
    for (lua_pushnil(L); lua_next(L, self->positions); lua_pop(L, 1)) {
        lua_pushvalue(L, -2);
        if (lua_isinteger(L, -2)) {
            lua_pushvalue(L, -1);
            lua_rawseti(L, values, before + lua_tointeger(L, -3));
            lua_pushinteger(L, before + lua_tointeger(L, -2));
        } else {
            lua_pushvalue(L, -2);
        }
        lua_rawset(L, self->sent);
    }
}

static int push_table(lua_State *L)
{
    lua_newtable(L);
    return lua_gettop(L);
}

void marshal_pack(lua_State *L, int refs, const char *name, bool send, marshal_buffer *packed)
{
    int root = lua_gettop(L);
    packer self = {.L = L, .packed = packed, .send = send, .name = name};
    luaL_checkstack(L, 24, NULL);
    if (!put_plain(&self, root) && !put_object(&self, root)) {
        lua_rawgeti(L, refs, MARSHAL_NUMBERS);
        self.sent = lua_gettop(L);
        named_push_all(L);
        self.named = lua_gettop(L);
        self.positions = push_table(L);
        self.added = push_table(L);
        self.names = push_table(L);
        put_value(&self, root);
        for (lua_Integer i = 1; i <= self.count; i++, lua_settop(L, self.names)) {
            lua_rawgeti(L, self.names, i);
            self.name = lua_tostring(L, -1);
            if (!self.name)
                continue;
            if (lua_rawgeti(L, self.added, i) == LUA_TTABLE)
                put_table_contents(&self, lua_gettop(L));
            else
                put_upvalues(&self, lua_gettop(L));
        }
        if (send)
            number_sent(&self, refs);
    }
    lua_settop(L, root - 1);
}
