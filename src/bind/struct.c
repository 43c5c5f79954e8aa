#include "bind/bind.h"
#include "bind/value.h"

static type_field read_field(lua_State *L, lua_Integer position)
{
    int top = lua_gettop(L);
    const char *what = lua_pushfstring(L, "field %I", position);
    lua_rawgeti(L, 1, position);
    int entry = lua_gettop(L);
    if (!lua_istable(L, entry))
        check_expected(L, entry, what, "{ name, type } or { name, type, length }");
    check_list(L, entry, what, 3);
    for (int i = 1; i <= 3; i++)
        lua_rawgeti(L, entry, i);
    type_field field = {.name = check_string(L, entry + 1, lua_pushfstring(L, "the name of %s", what))};
    if (!*field.name)
        check_fail(L, "the name of %s must not be empty", what);
    field.type = value_check_type(L, entry + 2, lua_pushfstring(L, "the type of the field '%s'", field.name));
    field.length = (size_t)check_integer_or(
        L, entry + 3, lua_pushfstring(L, "the length of the field '%s'", field.name), 1, TYPE_MOST_BYTES, 0);
    lua_settop(L, top);
    return field;
}

int bind_new_struct(lua_State *L)
{
    size_t count = check_list(L, 1, "the list of fields", TYPE_MOST_FIELDS);
    if (count == 0)
        check_fail(L, "a struct needs at least one field");
    type_field *fields = lua_newuserdatauv(L, count * sizeof *fields, 0);
    for (size_t i = 0; i < count; i++)
        fields[i] = read_field(L, (lua_Integer)i + 1);
    return handle_finish(L, type_new_struct(fields, count, handle_start(L)), 0);
}

/* Checks the fields now, so that a mistake is reported where it was written. */
static int make_value(lua_State *L)
{
    type *self = handle_check(L, 1, &type_class, NULL);
    lua_settop(L, 2);
    value_encode(L, 2, self, lua_newuserdatauv(L, self->size, 0), &(value_site){.name = "the struct's value"}, NULL);
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, 2);) {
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
        lua_pushstring(L, field->name);
        lua_setfield(L, -2, "name");
        value_push_type(L, field->type);
        lua_setfield(L, -2, "type");
        lua_pushinteger(L, (lua_Integer)field->offset);
        lua_setfield(L, -2, "offset");
        bind_push_known(L, field->length ? (int64_t)field->length : -1);
        lua_setfield(L, -2, "length");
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

static const luaL_Reg methods[] = {{NULL, NULL}};
static const luaL_Reg metamethods[] = {{"__call", make_value}, {"__eq", equal}, {NULL, NULL}};

const handle_type bind_struct = {.class = &type_class,
                                 .methods = methods,
                                 .fields = fields,
                                 .field = field,
                                 .describe = describe,
                                 .metamethods = metamethods};
