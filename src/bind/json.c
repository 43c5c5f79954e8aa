/* Records of the results format, to JSON and back. gpulua.results.records has already reduced them to what JSON holds:
   UTF-8 strings, lists, and tables with string keys, with no cycle. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "bind/bind.h"

enum { MAX_DEPTH = 40, STACK_FOR_MAX_DEPTH = 4 * MAX_DEPTH };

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

/* Converts the value at `index`, which must be the top of the stack. */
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
    luaL_checkstack(L, STACK_FOR_MAX_DEPTH, NULL);
    json_t *value = to_json(L, 1);
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    json_decref(value);
    if (!text)
        check_fail(L, "cannot encode a record as JSON");
    lua_pushstring(L, text);
    free(text);
    return 1;
}

/* Pushes the value. Returns false, and leaves parts of it on the stack, if it is nested too deep. */
static bool push_value(lua_State *L, json_t *value, int depth)
{
    json_t *item;
    if (depth > MAX_DEPTH)
        return false;
    if (json_is_object(value)) {
        const char *key;
        lua_createtable(L, 0, (int)json_object_size(value));
        json_object_foreach(value, key, item)
        {
            if (!push_value(L, item, depth + 1))
                return false;
            lua_setfield(L, -2, key);
        }
    } else if (json_is_array(value)) {
        size_t i;
        lua_createtable(L, (int)json_array_size(value), 0);
        json_array_foreach(value, i, item)
        {
            if (!push_value(L, item, depth + 1))
                return false;
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        if (json_array_size(value) == 0) {
            luaL_newmetatable(L, "list");
            lua_setmetatable(L, -2);
        }
    } else if (json_is_string(value)) {
        lua_pushlstring(L, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        lua_pushinteger(L, json_integer_value(value));
    } else if (json_is_boolean(value)) {
        lua_pushboolean(L, json_is_true(value));
    } else {
        lua_pushnumber(L, json_is_real(value) ? json_real_value(value) : NAN);
    }
    return true;
}

/* Returns the decoded value, in which null is NaN; or nil and the problem. */
int bind_decode_json(lua_State *L)
{
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    luaL_checkstack(L, STACK_FOR_MAX_DEPTH, NULL);
    json_error_t problem;
    json_t *value = json_loadb(text, size, JSON_ALLOW_NUL, &problem);
    bool read = value && push_value(L, value, 1);
    const char *why = value ? "it is nested too deep" : problem.text;
    json_decref(value);
    if (read)
        return 1;
    lua_pushnil(L);
    lua_pushstring(L, why);
    return 2;
}
