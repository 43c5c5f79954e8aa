#include "bind/args/peek.h"

#include <stdbool.h>
#include <string.h>

#if LUA_VERSION_NUM != 504
#error "gpulua needs Lua 5.4"
#endif

/* A tag is a basic type, a variant in bits 4 and 5, and bit 6 for what the collector owns. */
enum {
    TAG_INTEGER = LUA_TNUMBER,
    TAG_FLOAT = LUA_TNUMBER | 16,
    TAG_SHORT_STRING = LUA_TSTRING | 64,
    TAG_USERDATA = LUA_TUSERDATA | 64
};

typedef struct {
    void *next;
    unsigned char tag, marked, extra, length;
    unsigned hash;
    void *chain;
    char text[];
} string;

typedef struct {
    void *next;
    unsigned char tag, marked;
    unsigned short user_values;
    size_t size;
    void *metatable, *gray, *user_value[2];
    char block[];
} userdata;

typedef struct {
    union {
        lua_Integer integer;
        lua_Number number;
        userdata *userdata;
    } value;
    unsigned char tag, key_tag;
    int next;
    const string *key;
} node;

typedef struct {
    void *next;
    unsigned char tag, marked, flags, log_nodes;
    unsigned array_size;
    void *array;
    const node *nodes;
} table;

static bool layout_known;

static bool read_value(const node *from, peek_entry *to)
{
    to->block = NULL;
    to->integer = from->value.integer;
    if (from->tag == TAG_FLOAT)
        return lua_numbertointeger(from->value.number, &to->integer) && (lua_Number)to->integer == from->value.number;
    if (from->tag != TAG_USERDATA)
        return from->tag == TAG_INTEGER;
    to->block = from->value.userdata->block;
    to->block_size = from->value.userdata->size;
    return from->value.userdata->user_values == 1;
}

int peek_table(lua_State *L, int index, peek_entry entries[PEEK_MAX])
{
    if (!layout_known || !lua_istable(L, index))
        return -1;
    const table *self = lua_topointer(L, index);
    if (self->array_size || 1ULL << self->log_nodes > PEEK_MAX)
        return -1;
    peek_entry *entry = entries;
    for (const node *at = self->nodes, *end = at + (1 << self->log_nodes); at < end; at++) {
        if ((at->tag & 15) == LUA_TNIL)
            continue;
        if (at->key_tag != TAG_SHORT_STRING || !read_value(at, entry))
            return -1;
        entry->key = at->key->text;
        entry++->key_length = at->key->length;
    }
    return (int)(entry - entries);
}

static bool sees_own_entry(lua_State *L, lua_Integer integer, void *block)
{
    peek_entry entries[PEEK_MAX];
    lua_setfield(L, -2, "key");
    return peek_table(L, -1, entries) == 1 && entries->key_length == 3 && memcmp(entries->key, "key", 3) == 0 &&
           entries->block == block && (block ? entries->block_size == 5 : entries->integer == integer);
}

void peek_check_layout(lua_State *L)
{
    layout_known = true;
    lua_newtable(L);
    lua_pushinteger(L, LUA_MAXINTEGER);
    layout_known = sees_own_entry(L, LUA_MAXINTEGER, NULL);
    lua_pushnumber(L, 2);
    layout_known = sees_own_entry(L, 2, NULL);
    layout_known = sees_own_entry(L, 0, lua_newuserdatauv(L, 5, 1));
    lua_pop(L, 1);
}
