/* native.digest(value, skipped [, found]): a hash of the numbers, strings and booleans that a Lua value holds, in
   tables at any depth. It is 0 if there are none, and does not depend on the order of a table's keys, which differs
   between processes. Tables that are keys of `skipped` are left out. `found` gets each table and function that was met
   as a key. */
#include "base/hash.h"
#include "bind/bind.h"
#include "runtime/elements.h"

/* Stack positions. SEEN has the digest of each table's own entries, and QUEUE the tables whose children are due. */
enum { VALUE = 1, SKIPPED, FOUND, SEEN, QUEUE };

static uint64_t digest_plain(lua_State *L, int index)
{
    int kind = lua_type(L, index);
    uint64_t bits = (uint64_t)lua_toboolean(L, index);
    if (kind == LUA_TSTRING) {
        size_t size;
        const char *text = lua_tolstring(L, index, &size);
        bits = (uint64_t)hash_bytes(HASH_START, text, size);
    } else if (lua_isinteger(L, index)) {
        bits = (uint64_t)lua_tointeger(L, index);
    } else if (kind == LUA_TNUMBER) {
        memcpy(&bits, &(lua_Number){lua_tonumber(L, index)}, sizeof bits);
    } else if (kind != LUA_TBOOLEAN) {
        return 0;
    }
    return elements_mix((uint64_t)kind, bits) | 1;
}

/* Returns the digest of an entry, whose key is below the top of the stack. */
static uint64_t digest_entry(lua_State *L, uint64_t value)
{
    return value ? elements_mix(digest_plain(L, -2), value) : 0;
}

static void note_found(lua_State *L, int index)
{
    if (!lua_istable(L, FOUND))
        return;
    lua_pushvalue(L, index);
    lua_pushboolean(L, true);
    lua_rawset(L, FOUND);
}

static bool push_entry_of(lua_State *L, int table, int key)
{
    lua_pushvalue(L, key);
    return lua_rawget(L, table) != LUA_TNIL;
}

/* Returns the digest of the value on top of the stack, without the tables inside it. A new table that has tables or
   functions in it joins the queue. */
static uint64_t digest_shallow(lua_State *L)
{
    int value = lua_gettop(L);
    if (lua_isfunction(L, value))
        note_found(L, value);
    if (!lua_istable(L, value))
        return digest_plain(L, value);
    uint64_t sum = 0;
    if (push_entry_of(L, SEEN, value)) {
        sum = (uint64_t)lua_tointeger(L, -1);
    } else if (!push_entry_of(L, SKIPPED, value)) {
        bool has_children = false;
        for (lua_pushnil(L); lua_next(L, value); lua_pop(L, 1)) {
            sum += digest_entry(L, digest_plain(L, -1));
            has_children = has_children || lua_istable(L, -1) || lua_isfunction(L, -1);
        }
        note_found(L, value);
        lua_pushvalue(L, value);
        lua_pushinteger(L, (lua_Integer)sum);
        lua_rawset(L, SEEN);
        lua_pushvalue(L, value);
        if (has_children)
            lua_rawseti(L, QUEUE, (lua_Integer)lua_rawlen(L, QUEUE) + 1);
    }
    lua_settop(L, value);
    return sum;
}

int bind_digest(lua_State *L)
{
    luaL_checktype(L, SKIPPED, LUA_TTABLE);
    lua_settop(L, FOUND);
    lua_newtable(L);
    lua_newtable(L);
    lua_pushvalue(L, VALUE);
    uint64_t sum = digest_shallow(L);
    for (lua_Integer i = 1; lua_rawgeti(L, QUEUE, i) == LUA_TTABLE; i++, lua_pop(L, 1))
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
            sum += digest_entry(L, digest_shallow(L));
    lua_pushinteger(L, (lua_Integer)sum);
    return 1;
}
