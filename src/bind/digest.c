/* native.digest(value, skipped [, found [, limit]]): a hash of the numbers, strings and booleans that a Lua value
   holds, in tables at any depth. It is 0 if there are none, and does not depend on the order of a table's keys, which
   differs between processes. Tables that are keys of `skipped` are left out. `found` gets each table, function and
   userdata that was met as a key. The walk ends after `limit` entries, and the second result says whether it did. */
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

static bool is_reference(lua_State *L, int index)
{
    return lua_istable(L, index) || lua_isfunction(L, index) || lua_type(L, index) == LUA_TUSERDATA;
}

/* Returns the digest of the value on top of the stack, without the tables inside it. A new table that refers to more
   joins the queue. `left` counts down the entries that may still be read. */
static uint64_t digest_shallow(lua_State *L, lua_Integer *left)
{
    int value = lua_gettop(L);
    if (!lua_istable(L, value)) {
        if (is_reference(L, value))
            note_found(L, value);
        return digest_plain(L, value);
    }
    uint64_t sum = 0;
    if (push_entry_of(L, SEEN, value)) {
        sum = (uint64_t)lua_tointeger(L, -1);
    } else if (!push_entry_of(L, SKIPPED, value)) {
        bool refers = false;
        for (lua_pushnil(L); lua_next(L, value) && --*left >= 0; lua_pop(L, 1)) {
            sum += digest_entry(L, digest_plain(L, -1));
            refers = refers || is_reference(L, -1);
        }
        sum += *left < 0 ? lua_rawlen(L, value) : 0; /* so that a long list is still seen to grow */
        note_found(L, value);
        lua_pushvalue(L, value);
        lua_pushinteger(L, (lua_Integer)sum);
        lua_rawset(L, SEEN);
        lua_pushvalue(L, value);
        if (refers)
            lua_rawseti(L, QUEUE, (lua_Integer)lua_rawlen(L, QUEUE) + 1);
    }
    lua_settop(L, value);
    return sum;
}

int bind_digest(lua_State *L)
{
    lua_Integer left = luaL_optinteger(L, FOUND + 1, LUA_MAXINTEGER);
    luaL_checktype(L, SKIPPED, LUA_TTABLE);
    lua_settop(L, FOUND);
    lua_newtable(L);
    lua_newtable(L);
    lua_pushvalue(L, VALUE);
    uint64_t sum = digest_shallow(L, &left);
    for (lua_Integer i = 1; left >= 0 && lua_rawgeti(L, QUEUE, i) == LUA_TTABLE; i++, lua_settop(L, QUEUE))
        for (lua_pushnil(L); left >= 0 && lua_next(L, -2); lua_pop(L, 1))
            sum += digest_entry(L, digest_shallow(L, &left));
    lua_pushinteger(L, (lua_Integer)sum);
    lua_pushboolean(L, left < 0);
    return 2;
}
