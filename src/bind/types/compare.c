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

static void push_difference(lua_State *L, buffer *const sides[2], const elements_verdict *verdict, stream *on)
{
    char shown[2][32], largest[32];
    for (int i = 0; i < 2 && sides[i]->type->kind != TYPE_STRUCT; i++) {
        value_push(L, sides[i]->type, bind_read_elements(L, sides[i], verdict->first, 1, on));
        if (lua_isinteger(L, -1))
            snprintf(shown[i], sizeof shown[i], sides[i]->type->code == SCALAR_U64 ? "%llu" : "%lld",
                     lua_tointeger(L, -1));
        else
            snprintf(shown[i], sizeof shown[i], "%.*g", sides[i]->type->size == 8 ? 17 : 9, lua_tonumber(L, -1));
    }
    snprintf(largest, sizeof largest, "%g", elements_decode(SCALAR_F64, verdict->largest));
    const char *pair =
        sides[0]->type->kind == TYPE_STRUCT ? "" : lua_pushfstring(L, " (%s, expected %s)", shown[0], shown[1]);
    lua_pushfstring(L, "the first difference is at offset %I%s; the largest error is %s; values that differ: %I",
                    (lua_Integer)verdict->first, pair, largest, (lua_Integer)verdict->count);
}

/* Returns whether the shapes match, and pushes the reason if not. A flat buffer matches any shape of its length. */
static bool compare_shapes(lua_State *L, const buffer *a, const buffer *b)
{
    int rank = a->shape.rank;
    if (a->count != b->count) {
        lua_pushfstring(L, "the lengths differ: %I and %I elements", (lua_Integer)a->count, (lua_Integer)b->count);
        return false;
    }
    if (rank == 1 || b->shape.rank == 1 ||
        (rank == b->shape.rank && memcmp(a->shape.extents, b->shape.extents, (size_t)rank * sizeof(size_t)) == 0))
        return true;
    const char *first = bind_push_shape(L, &a->shape);
    lua_pushfstring(L, "the shapes differ: %s and %s", first, bind_push_shape(L, &b->shape));
    return false;
}

typedef struct {
    buffer *sides[2];
    double rtol, atol;
    stream *on;
} comparison;

static comparison check_comparison(lua_State *L)
{
    luaL_checkstack(L, 16 + BUFFER_MAX_DIMENSIONS, NULL);
    comparison wanted = {.sides = {handle_check(L, 1, &buffer_class, NULL)}};
    wanted.sides[1] = bind_check_same_type(L, wanted.sides[0], "the buffer to compare with");
    int option = check_options(L, 3, (const char *[]){"rtol", "atol", "stream", NULL});
    wanted.rtol = check_tolerance(L, option, "rtol");
    wanted.atol = check_tolerance(L, option + 1, "atol");
    wanted.on = handle_check_or_nil(L, option + 2, &stream_class, "stream");
    return wanted;
}

/* Returns whether the buffers match, and pushes the reason if not. */
static bool compare(lua_State *L, const comparison *wanted)
{
    buffer *self = wanted->sides[0], *other = wanted->sides[1];
    if (!compare_shapes(L, self, other))
        return false;
    elements_verdict verdict = {0};
    check_status(L, RECORDED_WORK(data_compare(self, other, wanted->rtol, wanted->atol, wanted->on, &verdict),
                                  OP_COMPARE, {self->name}));
    if (verdict.count)
        push_difference(L, wanted->sides, &verdict, wanted->on);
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
    for (int side = 2; side >= 1; side--) {
        buffer *each = wanted.sides[side - 1];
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
