/* gpu.copy. */
#include "bind/bind.h"
#include "core/strided.h"
#include "core/transfer.h"

/* A side's three keys follow one another. */
enum { DST, DST_ORIGIN, DST_STEP, SRC, SRC_ORIGIN, SRC_STEP, EXTENT, STREAM };
static const char *const keys[] = {"dst",      "dst_origin", "dst_step", "src", "src_origin",
                                   "src_step", "extent",     "stream",   NULL};

static buffer *check_array(lua_State *L, int option, int key)
{
    buffer *array = handle_check(L, option + key, &buffer_class, keys[key]);
    if (array->shape.rank > COPY_MOST_RANK)
        check_fail(L, "%s has %d dimensions, and gpu.copy takes at most %d", keys[key], array->shape.rank,
                   COPY_MOST_RANK);
    return array;
}

/* Fills the last `given` of `rank` places from a list, or from a number for a list of one. The rest get `least`. */
static void check_numbers(lua_State *L, int option, int key, int given, int rank, lua_Integer least, size_t *into)
{
    int index = option + key;
    for (int i = 0; i < rank; i++)
        into[i] = (size_t)least;
    if (lua_isnil(L, index))
        return;
    if (given == 1 && lua_type(L, index) == LUA_TNUMBER) {
        into[rank - 1] = (size_t)check_integer(L, index, keys[key], least, LUA_MAXINTEGER);
        return;
    }
    size_t count = check_list(L, index, keys[key], BUFFER_MOST_DIMENSIONS);
    if (count != (size_t)given)
        check_fail(L, "%s must have one number per dimension, which is %d, but has %d", keys[key], given, (int)count);
    for (int i = 1; i <= given; i++) {
        const char *what = lua_pushfstring(L, "%s[%d]", keys[key], i);
        lua_rawgeti(L, index, i);
        into[rank - given + i - 1] = (size_t)check_integer(L, -1, what, least, LUA_MAXINTEGER);
        lua_pop(L, 2);
    }
}

static size_t elements_that_fit(const strided_side *side, int rank, int i)
{
    size_t size = strided_size(side->buffer, rank, i);
    return side->origin[i] < size ? (size - side->origin[i] - 1) / side->step[i] + 1 : 0;
}

static void check_bounds(lua_State *L, const strided_request *request, const strided_side *side, const char *name)
{
    for (int i = 0; i < request->rank; i++) {
        size_t size = strided_size(side->buffer, request->rank, i);
        if (request->extent[i] > elements_that_fit(side, request->rank, i) || side->origin[i] > size)
            check_fail(
                L,
                "the region is out of %s's bounds in dimension %d: origin %I, extent %I and step %I, in a size of %I",
                name, i + 1, (lua_Integer)side->origin[i], (lua_Integer)request->extent[i], (lua_Integer)side->step[i],
                (lua_Integer)size);
    }
}

static void check_side(lua_State *L, int option, int key, int rank, strided_side *side)
{
    check_numbers(L, option, key + DST_ORIGIN, side->buffer->shape.rank, rank, 0, side->origin);
    check_numbers(L, option, key + DST_STEP, side->buffer->shape.rank, rank, 1, side->step);
}

int bind_copy(lua_State *L)
{
    if (!lua_istable(L, 1))
        check_expected(L, 1, "the copy", "a table such as { dst = a, src = b, extent = { 4, 8 } }");
    lua_settop(L, 1);
    int option = check_options(L, 1, keys);
    buffer *to = check_array(L, option, DST), *from = check_array(L, option, SRC);
    if (!type_same(to->type, from->type))
        check_fail(L, "src must have the same element type as dst, %s, but has %s", to->type->name, from->type->name);
    int rank = to->shape.rank > from->shape.rank ? to->shape.rank : from->shape.rank;
    strided_request request = {.to.buffer = to, .from.buffer = from, .rank = rank};
    check_side(L, option, DST, rank, &request.to);
    check_side(L, option, SRC, rank, &request.from);
    check_numbers(L, option, EXTENT, rank, rank, 0, request.extent);
    for (int i = 0; i < rank && lua_isnil(L, option + EXTENT); i++)
        request.extent[i] = elements_that_fit(&request.from, rank, i);
    check_bounds(L, &request, &request.from, "src");
    check_bounds(L, &request, &request.to, "dst");
    stream *on = handle_check_or_nil(L, option + STREAM, &stream_class, "stream");
    size_t bytes = to->type->size;
    for (int i = 0; i < rank; i++)
        bytes *= request.extent[i];
    check_status(L, RECORDED_WORK(strided_copy(&request, on), TRANSFER_CALL(to, from, rank, bytes)));
    lua_pushvalue(L, option + DST);
    return 1;
}
