/* gpu.copy. */
#include "bind/types/types.h"
#include "core/memory/strided.h"
#include "core/memory/transfer.h"

/* Each side has its buffer, origin and step in that order, so DST_ORIGIN and DST_STEP also serve as offsets from
   SRC. */
enum { DST, DST_ORIGIN, DST_STEP, SRC, SRC_ORIGIN, SRC_STEP, EXTENT, STREAM };
static const char *const keys[] = {"dst",      "dst_origin", "dst_step", "src", "src_origin",
                                   "src_step", "extent",     "stream",   NULL};

static buffer *check_array(lua_State *L, int option, int key)
{
    buffer *array = handle_check(L, option + key, &buffer_class, keys[key]);
    if (array->shape.rank > COPY_MAX_RANK)
        check_fail(L, "%s has %d dimensions, and gpu.copy takes at most %d", keys[key], array->shape.rank,
                   COPY_MAX_RANK);
    return array;
}

/* Reads `given` numbers from a list, or one from a plain number. If the option is nil, all are `min`. */
static void check_numbers(lua_State *L, int option, int key, int given, lua_Integer min, size_t *into)
{
    int index = option + key;
    for (int i = 0; i < given; i++)
        into[i] = (size_t)min;
    if (lua_isnil(L, index))
        return;
    if (given == 1 && lua_type(L, index) == LUA_TNUMBER) {
        into[0] = (size_t)check_integer(L, index, keys[key], min, LUA_MAXINTEGER);
        return;
    }
    size_t count = check_list(L, index, keys[key], BUFFER_MAX_DIMENSIONS);
    if (count != (size_t)given)
        check_fail(L, "%s must have one number per dimension, which is %d, but has %d", keys[key], given, (int)count);
    for (int i = 1; i <= given; i++) {
        const char *what = lua_pushfstring(L, "%s[%d]", keys[key], i);
        lua_rawgeti(L, index, i);
        into[i - 1] = (size_t)check_integer(L, -1, what, min, LUA_MAXINTEGER);
        lua_pop(L, 2);
    }
}

/* Reads one side's origin and step, in the buffer's own dimensions. */
static strided_side check_side(lua_State *L, int option, int key, buffer *array)
{
    strided_side side = {.buffer = array, .step = {1, 1, 1}};
    memcpy(side.size, array->shape.extents, sizeof side.size);
    check_numbers(L, option, key + DST_ORIGIN, array->shape.rank, 0, side.origin);
    check_numbers(L, option, key + DST_STEP, array->shape.rank, 1, side.step);
    return side;
}

static size_t elements_that_fit(const strided_side *side, int i)
{
    return side->origin[i] < side->size[i] ? (side->size[i] - side->origin[i] - 1) / side->step[i] + 1 : 0;
}

/* Sets the extent to all of the source from its origin on. An origin past the end gives 1, which check_bounds
   refuses. */
static void take_all(const strided_side *source, strided_request *request)
{
    for (int i = 0, own = source->buffer->shape.rank - request->rank; i < request->rank; i++, own++) {
        bool fits = own >= 0 && (source->origin[own] < source->size[own] || source->size[own] == 0);
        request->extent[i] = fits ? elements_that_fit(source, own) : 1;
    }
}

static void check_bounds(lua_State *L, const strided_side *side, int i, size_t extent, const char *name)
{
    if (extent > elements_that_fit(side, i) || side->origin[i] > side->size[i])
        check_fail(
            L, "the region is out of %s's bounds in dimension %d: origin %I, extent %I and step %I, in a size of %I",
            name, i + 1, (lua_Integer)side->origin[i], (lua_Integer)extent, (lua_Integer)side->step[i],
            (lua_Integer)side->size[i]);
}

/* Checks a side's bounds, and returns it in the copy's dimensions. A buffer of lower rank skips the first dimensions in
   which the extent is at most 1. */
static strided_side fit_side(lua_State *L, const strided_request *request, const strided_side *own, const char *name)
{
    strided_side side = {.buffer = own->buffer};
    int rank = own->buffer->shape.rank;
    for (int i = 0, next = 0, lacking = request->rank - rank; i < request->rank; i++) {
        bool skips = lacking > 0 && request->extent[i] <= 1;
        if (!skips && next == rank)
            check_fail(L, "%s has %d dimension%s, so the extent can be above 1 in no more than that", name, rank,
                       rank == 1 ? "" : "s");
        if (!skips)
            check_bounds(L, own, next, request->extent[i], name);
        side.size[i] = skips ? 1 : own->size[next];
        side.origin[i] = skips ? 0 : own->origin[next];
        side.step[i] = skips ? 1 : own->step[next];
        lacking -= skips;
        next += !skips;
    }
    return side;
}

int bind_copy(lua_State *L)
{
    check_no_options(L, 2, "copy");
    if (!lua_istable(L, 1))
        check_expected(L, 1, "the copy", "a table such as { dst = a, src = b, extent = { 4, 8 } }");
    lua_settop(L, 1);
    int option = check_options(L, 1, keys);
    buffer *to = check_array(L, option, DST), *from = check_array(L, option, SRC);
    if (!type_same(to->type, from->type))
        check_fail(L, "src must have the same element type as dst, %s, but has %s", to->type->name, from->type->name);
    int rank = to->shape.rank > from->shape.rank ? to->shape.rank : from->shape.rank;
    const strided_side target = check_side(L, option, DST, to), source = check_side(L, option, SRC, from);
    strided_request request = {.rank = rank};
    check_numbers(L, option, EXTENT, rank, 0, request.extent);
    if (lua_isnil(L, option + EXTENT))
        take_all(&source, &request);
    request.from = fit_side(L, &request, &source, "src");
    request.to = fit_side(L, &request, &target, "dst");
    stream *on = handle_check_or_nil(L, option + STREAM, &stream_class, "stream");
    size_t bytes = to->type->size;
    for (int i = 0; i < rank; i++)
        bytes *= request.extent[i];
    check_status(L, RECORDED_WORK(strided_copy(&request, on), TRANSFER_CALL(to, from, rank, bytes)));
    lua_pushvalue(L, option + DST);
    return 1;
}
