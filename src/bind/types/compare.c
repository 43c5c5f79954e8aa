/* buffer:equals and buffer:check. */
#include "bind/args/value.h"
#include "bind/types/buffer.h"
#include "core/capture.h"
#include "core/memory/data.h"
#include "core/memory/poison.h"

static double check_tolerance(lua_State *L, int index, const char *what)
{
    double tolerance = lua_tonumber(L, index);
    if (!lua_isnil(L, index) && (lua_type(L, index) != LUA_TNUMBER || !(tolerance >= 0 && tolerance < INFINITY)))
        check_expected(L, index, what, "a finite number of at least 0");
    return tolerance;
}

typedef struct {
    buffer *self;
    data_elements reference;
    buffer_shape shape; /* the reference's */
    size_t count;
    double rtol, atol;
    stream *on;
} comparison;

/* Pushes and returns the text of a side's scalar at that offset. */
static const char *push_element(lua_State *L, data_elements side, size_t offset, stream *on)
{
    char shown[32];
    value_push(L, side.type,
               side.buffer ? bind_read_elements(L, side.buffer, offset, 1, on)
                           : side.address + (side.repeated ? 0 : offset * side.type->size));
    if (lua_isinteger(L, -1))
        snprintf(shown, sizeof shown, side.type->code == SCALAR_U64 ? "%llu" : "%lld", lua_tointeger(L, -1));
    else
        snprintf(shown, sizeof shown, "%.*g", side.type->size == 8 ? 17 : 9, lua_tonumber(L, -1));
    return lua_pushstring(L, shown);
}

static void push_difference(lua_State *L, const comparison *wanted, const elements_verdict *verdict)
{
    const char *pair = "";
    if (wanted->self->type->kind != TYPE_STRUCT) {
        const char *found = push_element(L, data_elements_of(wanted->self), verdict->first, wanted->on);
        const char *expected = push_element(L, wanted->reference, verdict->first, wanted->on);
        pair = lua_pushfstring(L, " (%s, expected %s)", found, expected);
    }
    char largest[32];
    snprintf(largest, sizeof largest, "%g", elements_decode(SCALAR_F64, verdict->largest));
    lua_pushfstring(L, "the first difference is at offset %I%s; the largest error is %s; values that differ: %I",
                    (lua_Integer)verdict->first, pair, largest, (lua_Integer)verdict->count);
}

/* Returns whether the shapes match, and pushes the reason if not. A flat buffer matches any shape of its length. */
static bool compare_shapes(lua_State *L, const comparison *wanted)
{
    const buffer_shape *a = &wanted->self->shape, *b = &wanted->shape;
    if (wanted->self->count != wanted->count) {
        lua_pushfstring(L, "the lengths differ: %I and %I elements", (lua_Integer)wanted->self->count,
                        (lua_Integer)wanted->count);
        return false;
    }
    if (a->rank == 1 || b->rank == 1 ||
        (a->rank == b->rank && memcmp(a->extents, b->extents, (size_t)a->rank * sizeof(size_t)) == 0))
        return true;
    const char *first = bind_push_shape(L, a);
    lua_pushfstring(L, "the shapes differ: %s and %s", first, bind_push_shape(L, b));
    return false;
}

static bool is_floating(const type *of)
{
    return of->kind == TYPE_SCALAR && of->code >= SCALAR_F16;
}

static void check_buffer(lua_State *L, bool has_tolerance, comparison *wanted)
{
    const char *what = "the buffer to compare with";
    buffer *other = handle_check(L, 2, &buffer_class, what);
    const type *own = wanted->self->type;
    if (!is_floating(own) || !is_floating(other->type))
        bind_check_same_type(L, wanted->self, what);
    else if (!has_tolerance && !type_same(own, other->type))
        check_fail(L, "%s must have the same element type, %s, but has %s; to compare them anyway, give rtol or atol",
                   what, own->name, other->type->name);
    wanted->reference = data_elements_of(other);
    wanted->shape = other->shape;
    wanted->count = other->count;
}

/* Whether argument 2 is a list of elements, and not one element. A struct's value is marked, or names its fields. */
static bool is_list(lua_State *L, const type *of)
{
    if (!lua_istable(L, 2) || of->kind != TYPE_STRUCT)
        return lua_istable(L, 2);
    if (value_struct_of(L, 2))
        return false;
    lua_pushnil(L);
    return !lua_next(L, 2) || lua_rawgeti(L, 2, 1) == LUA_TTABLE;
}

/* Encodes a list or one value as set and fill would, into memory that stays on the stack. */
static void check_values(lua_State *L, comparison *wanted)
{
    type *of = wanted->self->type;
    const value_site site = {.name = "the reference"};
    wanted->reference = (data_elements){.type = of, .repeated = !is_list(L, of)};
    wanted->shape.rank = 1;
    if (wanted->reference.repeated) {
        wanted->count = wanted->self->count;
        wanted->reference.address = lua_newuserdatauv(L, of->size, 0);
        value_encode(L, 2, of, wanted->reference.address, &site, NULL);
    } else {
        wanted->count = check_list(L, 2, site.name, SIZE_MAX);
        wanted->reference.address = bind_encode_list(L, 2, of, &site, NULL);
    }
}

static comparison check_comparison(lua_State *L)
{
    luaL_checkstack(L, 32 + BUFFER_MAX_DIMENSIONS, NULL);
    lua_settop(L, 3);
    comparison wanted = {.self = handle_check(L, 1, &buffer_class, NULL)};
    int option = check_options(L, 3, (const char *[]){"rtol", "atol", "stream", NULL});
    wanted.rtol = check_tolerance(L, option, "rtol");
    wanted.atol = check_tolerance(L, option + 1, "atol");
    wanted.on = handle_check_or_nil(L, option + 2, &stream_class, "stream");
    if (lua_type(L, 2) == LUA_TUSERDATA)
        check_buffer(L, !lua_isnil(L, option) || !lua_isnil(L, option + 1), &wanted);
    else if (lua_type(L, 2) == LUA_TNUMBER || lua_istable(L, 2) || lua_islightuserdata(L, 2))
        check_values(L, &wanted);
    else
        check_expected(L, 2, "the reference", "a buffer, a list or one value");
    return wanted;
}

/* Returns whether the buffer matches the reference, and pushes the reason if not. */
static bool compare(lua_State *L, const comparison *wanted)
{
    buffer *self = wanted->self;
    if (!compare_shapes(L, wanted))
        return false;
    elements_verdict verdict = {0};
    check_status(L,
                 RECORDED_WORK(data_compare(self, wanted->reference, wanted->rtol, wanted->atol, wanted->on, &verdict),
                               OP_COMPARE, {self->name}));
    if (verdict.count)
        push_difference(L, wanted, &verdict);
    return verdict.count == 0;
}

int bind_buffer_equals(lua_State *L)
{
    const comparison wanted = check_comparison(L);
    bool same = compare(L, &wanted);
    lua_pushboolean(L, same);
    if (!same)
        lua_insert(L, -2);
    return same ? 1 : 2;
}

/* Checking a guard also repairs it, so both buffers' guards are checked even when the values differ. An overrun is
   reported before a difference, and one of `self` before one of the other buffer. */
int bind_buffer_check(lua_State *L)
{
    const comparison wanted = check_comparison(L);
    const char *why = compare(L, &wanted) ? NULL : lua_tostring(L, -1);
    int blamed = 1;
    for (int side = wanted.reference.buffer ? 2 : 1; side >= 1; side--) {
        buffer *each = side == 1 ? wanted.self : wanted.reference.buffer;
        stream *on = wanted.on && wanted.on->base.context != each->base.context ? NULL : wanted.on;
        size_t overrun = 0;
        check_status(L, RECORDED(poison_check_guard(each, on, &overrun), OP_GUARD));
        if (overrun) {
            why = lua_pushfstring(L, "something wrote past the end of its memory, by at least %I byte%s",
                                  (lua_Integer)overrun, overrun == 1 ? "" : "s");
            blamed = side;
        }
    }
    if (why)
        check_fail(L, "check of %s failed: %s", check_describe(L, blamed), why);
    lua_settop(L, 1);
    return 1;
}
