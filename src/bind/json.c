/* Records of the results format. gpulua.records has already reduced them to what JSON holds: UTF-8 strings, lists, and
   tables with string keys, with no cycle. */
#include <jansson.h>
#include <stdlib.h>

#include "bind/bind.h"

enum { STACK_FOR_DEEPEST_RECORD = 128 };

static json_t *to_json(lua_State *L, int index);

static json_t *table_to_json(lua_State *L, int index)
{
    lua_Integer length = (lua_Integer)lua_rawlen(L, index);
    /* A metatable marks a list, which matters only when it is empty. */
    bool list = length > 0 || lua_getmetatable(L, index);
    lua_settop(L, index);
    json_t *made = list ? json_array() : json_object();
    for (lua_Integer i = 1; i <= length; i++) {
        lua_rawgeti(L, index, i);
        json_array_append_new(made, to_json(L, index + 1));
        lua_pop(L, 1);
    }
    if (!list)
        for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
            json_object_setn_new(made, lua_tostring(L, index + 1), lua_rawlen(L, index + 1), to_json(L, index + 2));
    return made;
}

/* The value is on top of the stack. */
static json_t *to_json(lua_State *L, int index)
{
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN:
        return json_boolean(lua_toboolean(L, index));
    case LUA_TNUMBER:
        if (lua_isinteger(L, index))
            return json_integer(lua_tointeger(L, index));
        return isfinite(lua_tonumber(L, index)) ? json_real(lua_tonumber(L, index)) : json_null();
    case LUA_TSTRING:
        return json_stringn(lua_tostring(L, index), lua_rawlen(L, index));
    case LUA_TTABLE:
        return table_to_json(L, index);
    default:
        return json_null();
    }
}

int bind_encode_json(lua_State *L)
{
    lua_settop(L, 1);
    luaL_checkstack(L, STACK_FOR_DEEPEST_RECORD, NULL);
    json_t *value = to_json(L, 1);
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    json_decref(value);
    if (!text)
        check_fail(L, "cannot encode a record as JSON");
    lua_pushstring(L, text);
    free(text);
    return 1;
}
