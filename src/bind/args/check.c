#include "bind/args/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/suggest.h"
#include "bind/args/handle.h"

bool check_is_own(const char *source)
{
    if (*source++ != '@')
        return false;
    for (const char *root = files_root(); *root;)
        if (*source++ != *root++)
            return false;
    return strncmp(source, "/lua/gpulua/", 12) == 0;
}

bool check_find_script(lua_State *L, int level, lua_Debug *frame)
{
    for (; lua_getstack(L, level, frame); level++)
        if (lua_getinfo(L, "Sl", frame) && frame->currentline > 0 && !check_is_own(frame->source))
            return true;
    return false;
}

static void push_script_line(lua_State *L)
{
    lua_Debug frame;
    if (check_find_script(L, 0, &frame))
        lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
    else
        lua_pushliteral(L, "");
}

void check_fail(lua_State *L, const char *format, ...)
{
    luaL_checkstack(L, 4, NULL);
    push_script_line(L);
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_concat(L, 2);
    lua_error(L);
    abort();
}

RARE const char *check_describe(lua_State *L, int index)
{
    luaL_checkstack(L, 4, NULL);
    switch (lua_type(L, index)) {
    case LUA_TNONE:
        return lua_pushliteral(L, "nothing");
    case LUA_TNIL:
    case LUA_TBOOLEAN:
    case LUA_TNUMBER:
        return luaL_tolstring(L, index, NULL);
    case LUA_TSTRING:
        return lua_rawlen(L, index) > 60 ? lua_pushliteral(L, "a long string")
                                         : lua_pushfstring(L, "the string '%s'", lua_tostring(L, index));
    default:
        return handle_object(L, index) ? luaL_tolstring(L, index, NULL)
                                       : lua_pushfstring(L, "a %s", luaL_typename(L, index));
    }
}

void check_expected(lua_State *L, int index, const char *what, const char *wanted)
{
    check_fail(L, "%s must be %s, got %s", what, wanted, check_describe(L, index));
}

RARE lua_Integer check_integer(lua_State *L, int index, const char *what, lua_Integer min, lua_Integer max)
{
    int exact = 0;
    lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &exact) : 0;
    if (exact && value >= min && value <= max)
        return value;
    const char *got = check_describe(L, index);
    if (min > max)
        check_fail(L, "%s is out of range, because there are no elements; got %s", what, got);
    if (max < LUA_MAXINTEGER)
        check_fail(L, "%s must be an integer from %I to %I, got %s", what, min, max, got);
    if (min > LUA_MININTEGER)
        check_fail(L, "%s must be an integer of at least %I, got %s", what, min, got);
    check_fail(L, "%s must be an integer, got %s", what, got);
}

lua_Integer check_integer_or(lua_State *L, int index, const char *what, lua_Integer min, lua_Integer max,
                             lua_Integer otherwise)
{
    return lua_isnoneornil(L, index) ? otherwise : check_integer(L, index, what, min, max);
}

double check_positive_or(lua_State *L, int index, const char *what, double otherwise)
{
    if (lua_isnoneornil(L, index))
        return otherwise;
    double value = lua_tonumber(L, index);
    if (lua_type(L, index) != LUA_TNUMBER || !(value > 0 && value < INFINITY))
        check_expected(L, index, what, "a finite number above 0");
    return value;
}

const char *check_string(lua_State *L, int index, const char *what)
{
    if (lua_type(L, index) != LUA_TSTRING)
        check_expected(L, index, what, "a string");
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    if (strlen(text) != length)
        check_fail(L, "%s must not contain a NUL byte", what);
    return text;
}

const char *check_string_or(lua_State *L, int index, const char *what, const char *otherwise)
{
    return lua_isnoneornil(L, index) ? otherwise : check_string(L, index, what);
}

void check_callable(lua_State *L, int index, const char *what)
{
    if (!lua_isnone(L, index) && luaL_getmetafield(L, index, "__call") != LUA_TNIL)
        lua_pop(L, 1);
    else if (!lua_isfunction(L, index))
        check_expected(L, index, what, "a function");
}

bool check_boolean(lua_State *L, int index, const char *what)
{
    if (!lua_isnoneornil(L, index) && !lua_isboolean(L, index))
        check_expected(L, index, what, "true or false");
    return lua_toboolean(L, index);
}

static _Noreturn void fail_unknown(lua_State *L, const char *what, const char *typed, const char *const *known)
{
    suggest nearest = {.typed = typed};
    lua_pushliteral(L, "");
    for (const char *const *name = known; *name; name++) {
        suggest_offer(&nearest, *name);
        lua_pushfstring(L, "%s%s", name == known ? "" : ", ", *name);
        lua_concat(L, 2);
    }
    check_fail(L, "unknown %s '%s'%s; expected one of %s", what, typed, suggest_text(&nearest), lua_tostring(L, -1));
}

int check_choice(lua_State *L, int index, const char *what, const char *const *choices)
{
    const char *typed = check_string(L, index, what);
    for (int i = 0; choices[i]; i++)
        if (strcmp(typed, choices[i]) == 0)
            return i;
    fail_unknown(L, what, typed, choices);
}

int check_choice_or(lua_State *L, int index, const char *what, const char *const *choices, int otherwise)
{
    return lua_isnoneornil(L, index) ? otherwise : check_choice(L, index, what, choices);
}

RARE size_t check_list(lua_State *L, int index, const char *what, size_t max)
{
    index = lua_absindex(L, index);
    if (!lua_istable(L, index))
        check_expected(L, index, what, "a list");
    size_t length = lua_rawlen(L, index);
    if (length > max)
        check_fail(L, "%s has %I entries; the limit is %I", what, (lua_Integer)length, (lua_Integer)max);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        if (!lua_isinteger(L, -2) || (lua_Unsigned)lua_tointeger(L, -2) - 1 >= length)
            check_fail(L, "%s must be a list numbered from 1 without gaps, but one of its keys is %s", what,
                       check_describe(L, -2));
    return length;
}

const char **check_strings(lua_State *L, int index, const char *what, size_t max)
{
    index = lua_absindex(L, index);
    size_t count = check_list(L, index, what, max);
    const char **strings = lua_newuserdatauv(L, (count + 1) * sizeof(char *), 0);
    for (size_t i = 0; i < count; i++) {
        const char *entry = lua_pushfstring(L, "%s[%I]", what, (lua_Integer)i + 1);
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        strings[i] = check_string(L, -1, entry);
        lua_pop(L, 2);
    }
    strings[count] = NULL;
    return strings;
}

RARE void check_no_options(lua_State *L, int index, const char *function)
{
    if (lua_istable(L, index))
        check_fail(L, "%s takes no options, got a table", function);
}

int check_options(lua_State *L, int index, const char *const *keys)
{
    int count = 0, first = lua_gettop(L) + 1, kind = lua_type(L, index);
    while (keys[count])
        count++;
    if (kind != LUA_TTABLE && kind > LUA_TNIL)
        check_expected(L, index, "the options", "a table");
    lua_settop(L, first + count - (kind == LUA_TTABLE ? 0 : 1));
    while (kind == LUA_TTABLE && lua_next(L, index)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            check_fail(L, "options must have names, but one has the key %s", check_describe(L, -2));
        const char *key = check_string(L, -2, "an option's name");
        int i = 0;
        while (i < count && (key[0] != keys[i][0] || strcmp(key, keys[i]) != 0))
            i++;
        if (i == count)
            fail_unknown(L, "option", key, keys);
        lua_replace(L, first + i);
    }
    return first;
}
