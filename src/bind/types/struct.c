#include "bind/args/value.h"
#include "bind/types/types.h"
#include "core/memory/vector.h"

/* Pushes the table's list part, then the value of each of `keys`, and returns the stack position of the list. A table
   with names alone is left whole, for check_list to refuse. */
static int split(lua_State *L, int index, const char *const *keys)
{
    lua_newtable(L);
    lua_newtable(L);
    int list = lua_gettop(L) - 1;
    for (lua_pushnil(L); lua_next(L, index);) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, lua_type(L, -2) == LUA_TSTRING && lua_rawlen(L, index) ? list + 1 : list);
    }
    check_options(L, list + 1, keys);
    lua_remove(L, list + 1);
    return list;
}

/* Reads a power of two, or returns 0 for nil. */
static size_t read_alignment(lua_State *L, int index, const char *what)
{
    size_t alignment = (size_t)check_integer_or(L, index, what, 1, TYPE_MAX_ALIGNMENT, 0);
    if (alignment & (alignment - 1))
        check_expected(L, index, what, "a power of two");
    return alignment;
}

static const char *part_of(lua_State *L, const char *part, const type_field *field)
{
    return lua_pushfstring(L, "the %s of the field '%s'", part, field->name);
}

static type_field read_field(lua_State *L, int list, lua_Integer position)
{
    enum { ALIGNAS = 1, OFFSET, NAME, TYPE, LENGTH };
    luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
    int top = lua_gettop(L);
    const char *what = lua_pushfstring(L, "field %I", position);
    if (lua_rawgeti(L, list, position) != LUA_TTABLE)
        check_expected(L, lua_gettop(L), what, "{ name, type } or { name, type, length }");
    int entry = split(L, lua_gettop(L), (const char *[]){"alignas", "offset", NULL});
    check_list(L, entry, what, 3);
    for (int i = 1; i <= 3; i++)
        lua_rawgeti(L, entry, i);
    type_field field = {.name = check_string(L, entry + NAME, lua_pushfstring(L, "the name of %s", what))};
    if (!*field.name)
        check_fail(L, "the name of %s must not be empty", what);
    field.type = value_check_type(L, entry + TYPE, part_of(L, "type", &field));
    field.length = (size_t)check_integer_or(L, entry + LENGTH, part_of(L, "length", &field), 1, TYPE_MAX_BYTES, 0);
    field.alignment = read_alignment(L, entry + ALIGNAS, part_of(L, "alignas", &field));
    field.offset = (size_t)check_integer_or(L, entry + OFFSET, part_of(L, "offset", &field), 0, TYPE_MAX_BYTES, 0);
    field.placed = !lua_isnil(L, entry + OFFSET);
    lua_settop(L, top);
    return field;
}

static int push_vector(lua_State *L)
{
    type *found = vector_find(check_string(L, 1, "the vector's name"));
    if (!found)
        check_expected(L, 1, "the struct", "a list of fields, or the name of a vector type such as \"float4\"");
    value_push_type(L, found);
    return 1;
}

int bind_new_struct(lua_State *L)
{
    enum { ALIGNAS = 1, SIZE };
    if (!lua_isnoneornil(L, 2))
        check_fail(L, "gpu.struct takes one argument: alignas and size go in the table of fields");
    if (lua_type(L, 1) == LUA_TSTRING)
        return push_vector(L);
    if (!lua_istable(L, 1))
        check_expected(L, 1, "the list of fields", "a list");
    int list = split(L, 1, (const char *[]){"alignas", "size", NULL});
    type_request request = {.count = check_list(L, list, "the list of fields", TYPE_MAX_FIELDS)};
    if (request.count == 0)
        check_fail(L, "a struct needs at least one field");
    request.alignment = read_alignment(L, list + ALIGNAS, "the struct's alignas");
    request.size = (size_t)check_integer_or(L, list + SIZE, "the struct's size", 1, TYPE_MAX_BYTES, 0);
    type_field *fields = lua_newuserdatauv(L, request.count * sizeof *fields, 0);
    for (size_t i = 0; i < request.count; i++)
        fields[i] = read_field(L, list, (lua_Integer)i + 1);
    request.fields = fields;
    return handle_finish(L, type_new_struct(&request, handle_start(L)), 0);
}

/* The __call of a struct. It encodes the value once, only so that a mistake is reported where it was written. */
static int make_value(lua_State *L)
{
    type *self = handle_check(L, 1, &type_class, NULL);
    if (!lua_isnoneornil(L, 3))
        check_fail(L, "a struct's value is made from one table, but a second argument is %s", check_describe(L, 3));
    lua_settop(L, 2);
    value_encode(L, 2, self, lua_newuserdatauv(L, self->size, 0), &(value_site){.name = "the struct's value"}, NULL);
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, 2);) {
        if (lua_isinteger(L, -2)) /* a vector's field by position is stored by name */
            lua_pushstring(L, self->fields[lua_tointeger(L, -2) - 1].name);
        else
            lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, -4);
    }
    value_mark_struct(L, self);
    return 1;
}

static void push_fields(lua_State *L, const type *self)
{
    lua_createtable(L, (int)self->field_count, 0);
    for (size_t i = 0; i < self->field_count; i++) {
        const type_field *field = &self->fields[i];
        lua_createtable(L, 0, 4);
        stack_set_string(L, "name", field->name);
        value_push_type(L, field->type);
        lua_setfield(L, -2, "type");
        stack_set_integer(L, "offset", (int64_t)field->offset);
        if (field->length)
            stack_set_integer(L, "length", (int64_t)field->length);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

enum { SIZE, ALIGNMENT, FIELDS };
static const char *const fields[] = {"size", "alignment", "fields", NULL};

static void field(lua_State *L, object *base, int which)
{
    const type *self = (type *)base;
    if (which == FIELDS)
        push_fields(L, self);
    else
        lua_pushinteger(L, (lua_Integer)(which == SIZE ? self->size : self->alignment));
}

static void describe(lua_State *L, object *base)
{
    lua_pushstring(L, ((type *)base)->name);
}

static int equal(lua_State *L)
{
    const object *a = handle_object(L, 1), *b = handle_object(L, 2);
    lua_pushboolean(L, a && b && a->class == &type_class && b->class == &type_class &&
                           type_same((const type *)a, (const type *)b));
    return 1;
}

static const luaL_Reg metamethods[] = {{"__call", make_value}, {"__eq", equal}, {NULL, NULL}};

const handle_type bind_struct = {
    .class = &type_class, .fields = fields, .field = field, .describe = describe, .metamethods = metamethods};
