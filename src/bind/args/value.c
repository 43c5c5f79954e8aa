#include "bind/args/value.h"

#include "base/suggest.h"
#include "core/memory/layout.h"

static const char *push_site(lua_State *L, const value_site *site)
{
    luaL_checkstack(L, 4, NULL);
    if (!site->parent)
        return site->index ? lua_pushfstring(L, "argument %I (%s) of %s", site->index, site->spelling, site->name)
                           : lua_pushstring(L, site->name);
    const char *outer = push_site(L, site->parent);
    return site->name ? lua_pushfstring(L, "%s.%s", outer, site->name)
                      : lua_pushfstring(L, "%s[%I]", outer, site->index);
}

void value_expected(lua_State *L, int index, const value_site *site, const char *wanted)
{
    const char *got = check_describe(L, index);
    check_fail(L, "%s must be %s, got %s", push_site(L, site), wanted, got);
}

type *value_check_type(lua_State *L, int index, const char *what)
{
    object *self = handle_object(L, index);
    type *found = (type *)self;
    if (lua_type(L, index) == LUA_TSTRING)
        check_status(L, type_find(check_string(L, index, what), &found));
    else if (!self || self->class != &type_class)
        check_expected(L, index, what, "a type such as \"f32\", or a struct from gpu.struct");
    return found;
}

void value_push_type(lua_State *L, type *of)
{
    if (of->kind == TYPE_STRUCT)
        handle_push(L, &of->base);
    else
        lua_pushstring(L, of->name);
}

static lua_Integer max_of(scalar code)
{
    static const lua_Integer limits[] = {INT8_MAX,  INT16_MAX,  INT32_MAX,  INT64_MAX,
                                         UINT8_MAX, UINT16_MAX, UINT32_MAX, INT64_MAX};
    return limits[code];
}

RARE static uint64_t encode_integer(lua_State *L, int index, scalar code, bool strict, const value_site *site)
{
    lua_Integer max = max_of(code), min = code < SCALAR_U8 ? -max - 1 : 0;
    int exact = 0;
    if (lua_type(L, index) == LUA_TNUMBER) {
        lua_Integer whole = lua_tointegerx(L, index, &exact);
        if (exact && ((whole >= min && whole <= max) || (code == SCALAR_U64 && !strict && lua_isinteger(L, index))))
            return (uint64_t)whole;
        double number = lua_tonumber(L, index);
        if (code == SCALAR_U64 && number >= 0x1p63 && number < 0x1p64)
            return (uint64_t)number;
    }
    char wanted[96];
    snprintf(wanted, sizeof wanted, "an integer from %lld to %llu (%s)", min,
             code == SCALAR_U64 ? ~0ULL : (unsigned long long)max, type_of_scalar(code)->name);
    value_expected(L, index, site, wanted);
}

uint64_t value_scalar(lua_State *L, int index, scalar code, bool strict, const value_site *site)
{
    if (code < SCALAR_F16) {
        lua_Unsigned count = lua_isinteger(L, index) ? (lua_Unsigned)lua_tointeger(L, index) : ~0ULL;
        return count <= (lua_Unsigned)max_of(code) ? count : encode_integer(L, index, code, strict, site);
    }
    if (lua_type(L, index) != LUA_TNUMBER)
        value_expected(L, index, site, "a number");
    double number = lua_tonumber(L, index);
    uint64_t bits = elements_encode(code, number);
    double stored = elements_decode(code, bits);
    if (!isfinite(stored) && stored != number && !isnan(number)) {
        char wanted[48];
        snprintf(wanted, sizeof wanted, "within the range of %s", type_of_scalar(code)->name);
        value_expected(L, index, site, wanted);
    }
    return bits;
}

static uint64_t encode_pointer(lua_State *L, int index, const type *of, const value_site *site, value_visitor *visitor)
{
    if (lua_islightuserdata(L, index) && !lua_touserdata(L, index))
        return 0;
    if (lua_isinteger(L, index))
        return (uint64_t)lua_tointeger(L, index);
    object *given = handle_object(L, index);
    if (!given || given->class != &buffer_class || object_closed(given))
        value_expected(L, index, site, "an open buffer, gpu.null or an address");
    buffer *target = (buffer *)given;
    if (!layout_points_to(of->code, target->type))
        value_expected(L, index, site, lua_pushfstring(L, "a buffer of %s", type_of_scalar((scalar)of->code)->name));
    if (visitor)
        visitor->add(L, site, target, visitor);
    return (uintptr_t)target->address;
}

static const type_field *find_field(lua_State *L, int key, const type *of, const value_site *site)
{
    if (of->is_vector && lua_isinteger(L, key)) {
        lua_Unsigned position = (lua_Unsigned)lua_tointeger(L, key) - 1;
        if (position >= of->field_count)
            check_fail(L, "%s is a %s, which has no value number %I", push_site(L, site), of->name,
                       lua_tointeger(L, key));
        return &of->fields[position];
    }
    if (lua_type(L, key) != LUA_TSTRING) {
        const char *got = check_describe(L, key);
        check_fail(L, "%s must name its fields, as in { %s = ... }, but has the key %s", push_site(L, site),
                   of->fields->name, got);
    }
    const char *name = lua_tostring(L, key);
    for (size_t i = 0; i < of->field_count; i++)
        if (strcmp(of->fields[i].name, name) == 0)
            return &of->fields[i];
    suggest nearest = {.typed = name};
    for (size_t i = 0; i < of->field_count; i++)
        suggest_offer(&nearest, of->fields[i].name);
    check_fail(L, "%s has the unknown field '%s'%s", push_site(L, site), name, suggest_text(&nearest));
}

static void encode_array(lua_State *L, int index, const type_field *field, char *to, const value_site *site,
                         value_visitor *visitor)
{
    if (!lua_istable(L, index) || lua_rawlen(L, index) > field->length)
        value_expected(L, index, site, lua_pushfstring(L, "a list of at most %I values", (lua_Integer)field->length));
    size_t length = check_list(L, index, site->name, field->length);
    for (size_t i = 0; i < length; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        value_encode(L, lua_gettop(L), field->type, to + i * field->type->size,
                     &(value_site){.parent = site, .index = (lua_Integer)i + 1}, visitor);
        lua_pop(L, 1);
    }
}

/* Raises if a vector's field, which was given by position, is also given by name. */
static void refuse_twice(lua_State *L, int index, const value_site *field)
{
    lua_pushstring(L, field->name);
    if (lua_rawget(L, index) != LUA_TNIL)
        check_fail(L, "%s is given both by name and by position", push_site(L, field));
    lua_pop(L, 1);
}

static void encode_struct(lua_State *L, int index, type *of, char *to, const value_site *site, value_visitor *visitor)
{
    luaL_checkstack(L, 8, NULL);
    if (!lua_istable(L, index))
        value_expected(L, index, site, "a table of the struct's fields");
    memset(to, 0, of->size);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        int value = lua_gettop(L);
        const type_field *field = find_field(L, value - 1, of, site);
        value_site inner = {.parent = site, .name = field->name};
        if (lua_isinteger(L, value - 1))
            refuse_twice(L, index, &inner);
        if (field->length)
            encode_array(L, value, field, to + field->offset, &inner, visitor);
        else
            value_encode(L, value, field->type, to + field->offset, &inner, visitor);
    }
}

/* Both devices are little-endian, so a narrow value is the start of its 64 bits. */
RARE void value_encode(lua_State *L, int index, type *of, char *to, const value_site *site, value_visitor *visitor)
{
    if (of->kind == TYPE_STRUCT) {
        encode_struct(L, index, of, to, site, visitor);
        return;
    }
    uint64_t bits = of->kind == TYPE_POINTER ? encode_pointer(L, index, of, site, visitor)
                                             : value_scalar(L, index, (scalar)of->code, false, site);
    memcpy(to, &bits, of->size);
}

static void push_struct(lua_State *L, type *of, const char *from)
{
    luaL_checkstack(L, 8, NULL);
    lua_createtable(L, 0, (int)of->field_count);
    for (const type_field *field = of->fields; field < of->fields + of->field_count; field++) {
        if (field->length)
            lua_createtable(L, (int)field->length, 0);
        else
            value_push(L, field->type, from + field->offset);
        for (size_t i = 0; i < field->length; i++) {
            value_push(L, field->type, from + field->offset + i * field->type->size);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        lua_setfield(L, -2, field->name);
    }
    value_mark_struct(L, of);
}

void value_push(lua_State *L, type *of, const char *from)
{
    if (of->kind == TYPE_STRUCT) {
        push_struct(L, of, from);
        return;
    }
    uint64_t bits = 0;
    memcpy(&bits, from, of->size);
    if (of->kind == TYPE_SCALAR && of->code >= SCALAR_F16)
        lua_pushnumber(L, elements_decode((scalar)of->code, bits));
    else
        lua_pushinteger(L, of->code < SCALAR_U8 ? elements_signed(bits, (unsigned)of->size) : (lua_Integer)bits);
}

/* The mark is a metatable, cached in the user value of the struct's handle. parallel_for copies it like any
   metatable. */
void value_mark_struct(lua_State *L, type *of)
{
    handle_push(L, &of->base);
    if (lua_getiuservalue(L, -1, 1) != LUA_TTABLE) {
        lua_pop(L, 1);
        lua_createtable(L, 0, 1);
        lua_pushvalue(L, -2);
        lua_setfield(L, -2, "struct");
        lua_pushvalue(L, -1);
        lua_setiuservalue(L, -3, 1);
    }
    lua_setmetatable(L, -3);
    lua_pop(L, 1);
}

RARE type *value_struct_of(lua_State *L, int index)
{
    if (!lua_istable(L, index) || luaL_getmetafield(L, index, "struct") == LUA_TNIL)
        return NULL;
    object *marked = handle_object(L, -1);
    lua_pop(L, 1);
    return marked && marked->class == &type_class ? (type *)marked : NULL;
}
