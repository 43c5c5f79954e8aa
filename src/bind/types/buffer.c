#include "bind/args/value.h"
#include "bind/types/types.h"
#include "core/memory/data.h"
#include "core/memory/foreign.h"
#include "core/memory/poison.h"
#include "core/memory/seeds.h"
#include "core/memory/transfer.h"

/* A Lua list costs 16 bytes an element. */
enum { MAX_LISTED = 1 << 27 };

static buffer *self_of(lua_State *L)
{
    return handle_check(L, 1, &buffer_class, NULL);
}

static stream *check_stream_option(lua_State *L, int index)
{
    return handle_check_or_nil(L, check_options(L, index, (const char *[]){"stream", NULL}), &stream_class, "stream");
}

static int return_self(lua_State *L, status outcome)
{
    check_status(L, outcome);
    lua_settop(L, 1);
    return 1;
}

typedef struct {
    value_visitor base;
    buffer *holder;
} pointer_holder;

static void hold_target(lua_State *L, const value_site *site, buffer *target, value_visitor *visitor)
{
    check_status(L, buffer_point_to(((pointer_holder *)visitor)->holder, target));
}

static int fill(lua_State *L)
{
    buffer *self = self_of(L);
    lua_settop(L, 3);
    stream *on = check_stream_option(L, 3);
    char *element = lua_newuserdatauv(L, self->type->size, 0);
    value_encode(L, 2, self->type, element, &(value_site){.name = "the value"},
                 &(pointer_holder){{hold_target}, self}.base);
    return return_self(L, RECORDED_WORK(data_fill(self, element, on), OP_FILL, {self->name}, .bytes = self->bytes));
}

static int randomise(lua_State *L)
{
    buffer *self = self_of(L);
    uint64_t seed = lua_isnoneornil(L, 2) ? seeds_next()
                                          : (uint64_t)check_integer(L, 2, "the seed", LUA_MININTEGER, LUA_MAXINTEGER);
    stream *on = check_stream_option(L, 3);
    return return_self(L, RECORDED_WORK(data_random(self, seed, on), OP_RANDOM, {self->name}, .bytes = self->bytes));
}

static int prefetch(lua_State *L)
{
    buffer *self = self_of(L);
    device *to = context_of(&self->base)->device;
    if (lua_type(L, 2) == LUA_TSTRING)
        check_status(L, device_find(check_string(L, 2, "the device"), &to));
    else if (!lua_isnoneornil(L, 2))
        to = handle_check(L, 2, &device_class, "where to prefetch to");
    stream *on = check_stream_option(L, 3);
    return return_self(L, RECORDED_WORK(data_prefetch(self, to, on), OP_PREFETCH, {self->name}, .bytes = self->bytes));
}

/* Reads an optional offset, and an optional count after it, both within `total`. */
static size_t check_range(lua_State *L, int index, size_t total, size_t *count)
{
    size_t offset = (size_t)check_integer_or(L, index, "the offset", 0, (lua_Integer)total, 0);
    *count = (size_t)check_integer_or(L, index + 1, "the count", 0, (lua_Integer)(total - offset),
                                      (lua_Integer)(total - offset));
    return offset;
}

static size_t check_room(lua_State *L, int index, size_t count, size_t total, const char *unit)
{
    size_t offset = (size_t)check_integer_or(L, index, "the offset", 0, (lua_Integer)total, 0);
    if (count > total - offset)
        check_fail(L, "%I %s at offset %I do not fit in the buffer's %I", (lua_Integer)count, unit, (lua_Integer)offset,
                   (lua_Integer)total);
    return offset;
}

static int write_bytes(lua_State *L, buffer *self, size_t offset, const char *bytes, size_t size, stream *on)
{
    return return_self(L, RECORDED_WORK(data_write(self, offset, bytes, size, on), TRANSFER_CALL(self, NULL, 1, size)));
}

static void read_bytes(lua_State *L, buffer *self, size_t offset, char *bytes, size_t size, stream *on)
{
    check_status(L, RECORDED_WORK(data_read(self, offset, bytes, size, on), TRANSFER_CALL(NULL, self, 1, size)));
}

static int set(lua_State *L)
{
    buffer *self = self_of(L);
    size_t count = check_list(L, 2, "values", SIZE_MAX), size = self->type->size;
    size_t offset = check_room(L, 3, count, self->count, "elements");
    stream *on = check_stream_option(L, 4);
    char *bytes = lua_newuserdatauv(L, count * size, 0);
    const value_site list = {.name = "values"};
    pointer_holder visitor = {{hold_target}, self};
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        value_encode(L, lua_gettop(L), self->type, bytes + i * size,
                     &(value_site){.parent = &list, .index = (lua_Integer)i + 1}, &visitor.base);
        lua_pop(L, 1);
    }
    return write_bytes(L, self, offset * size, bytes, count * size, on);
}

static const char *read_elements(lua_State *L, buffer *self, size_t offset, size_t count, stream *on)
{
    size_t size = self->type->size;
    char *bytes = lua_newuserdatauv(L, count * size, 0);
    read_bytes(L, self, offset * size, bytes, count * size, on);
    return bytes;
}

static int get(lua_State *L)
{
    buffer *self = self_of(L);
    size_t count, offset = check_range(L, 2, self->count, &count);
    if (count > MAX_LISTED)
        check_fail(L, "get returns at most %d elements, not %I; give an offset and a count, or use save_npy",
                   MAX_LISTED, (lua_Integer)count);
    const char *bytes = read_elements(L, self, offset, count, check_stream_option(L, 4));
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        value_push(L, self->type, bytes + i * self->type->size);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int at(lua_State *L)
{
    buffer *self = self_of(L);
    int given = lua_gettop(L) - 1;
    size_t offset = 0;
    if (given <= 1)
        offset = (size_t)check_integer(L, 2, "the offset", 0, (lua_Integer)self->count - 1);
    else if (given != self->shape.rank)
        check_fail(L, "at takes one offset, or one per dimension (%d); got %d", self->shape.rank, given);
    for (int i = 0; given > 1 && i < given; i++)
        offset = offset * self->shape.extents[i] +
                 (size_t)check_integer(L, 2 + i, "the offset", 0, (lua_Integer)self->shape.extents[i] - 1);
    value_push(L, self->type, read_elements(L, self, offset, 1, NULL));
    return 1;
}

static int get_bytes(lua_State *L)
{
    check_no_options(L, 4, "get_bytes");
    buffer *self = self_of(L);
    size_t size, offset = check_range(L, 2, self->bytes, &size);
    luaL_Buffer text;
    read_bytes(L, self, offset, luaL_buffinitsize(L, &text, size), size, NULL);
    luaL_pushresultsize(&text, size);
    return 1;
}

static int set_bytes(lua_State *L)
{
    check_no_options(L, 4, "set_bytes");
    buffer *self = self_of(L);
    if (lua_type(L, 2) != LUA_TSTRING)
        check_expected(L, 2, "the bytes", "a string");
    size_t size;
    const char *bytes = lua_tolstring(L, 2, &size);
    return write_bytes(L, self, check_room(L, 3, size, self->bytes, "bytes"), bytes, size, NULL);
}

static int slice(lua_State *L)
{
    check_no_options(L, 4, "slice");
    buffer *self = self_of(L);
    size_t count, offset = check_range(L, 2, self->count, &count);
    return handle_finish(L, buffer_slice(self, offset, count, handle_start(L)), 0);
}

static buffer *check_like(lua_State *L, const buffer *self, const char *what)
{
    buffer *other = handle_check(L, 2, &buffer_class, what);
    if (!type_same(self->type, other->type))
        check_fail(L, "%s must have the same element type, %s, but has %s", what, self->type->name, other->type->name);
    return other;
}

static int copy_from(lua_State *L)
{
    buffer *self = self_of(L), *source = check_like(L, self, "the source");
    if (source->count != self->count)
        check_fail(L, "the source has %I elements and the destination %I; slice one to the other's length",
                   (lua_Integer)source->count, (lua_Integer)self->count);
    stream *on = check_stream_option(L, 3);
    return return_self(L, RECORDED_WORK(data_copy(self, source, on), TRANSFER_CALL(self, source, 1, self->bytes)));
}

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
        value_push(L, sides[i]->type, read_elements(L, sides[i], verdict->first, 1, on));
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

static const char *push_shape(lua_State *L, const buffer_shape *shape)
{
    for (int i = 0; i < shape->rank; i++)
        lua_pushfstring(L, "[%I]", (lua_Integer)shape->extents[i]);
    lua_concat(L, shape->rank);
    return lua_tostring(L, -1);
}

/* Pushes the reason when they differ. A flat buffer matches any shape of its length. */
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
    const char *first = push_shape(L, &a->shape);
    lua_pushfstring(L, "the shapes differ: %s and %s", first, push_shape(L, &b->shape));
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
    comparison wanted = {.sides = {self_of(L)}};
    wanted.sides[1] = check_like(L, wanted.sides[0], "the buffer to compare with");
    int option = check_options(L, 3, (const char *[]){"rtol", "atol", "stream", NULL});
    wanted.rtol = check_tolerance(L, option, "rtol");
    wanted.atol = check_tolerance(L, option + 1, "atol");
    wanted.on = handle_check_or_nil(L, option + 2, &stream_class, "stream");
    return wanted;
}

/* Pushes the reason when they differ. */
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

static int equals(lua_State *L)
{
    const comparison wanted = check_comparison(L);
    bool same = compare(L, &wanted);
    lua_pushboolean(L, same);
    if (!same)
        lua_insert(L, -2);
    return same ? 1 : 2;
}

/* Both guards are looked at, and so mended, even when the values differ. The output's fault is the one that is named.
 */
static int check(lua_State *L)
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
    return return_self(L, STATUS_OK);
}

static int save_npy(lua_State *L)
{
    self_of(L);
    return stack_forward(L, "gpulua.api.npy", "save");
}

static int length(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)self_of(L)->count);
    return 1;
}

enum { SHAPE, BYTES, TYPE, NAME, MEMORY, NUMA, ADDRESS };
static const char *const fields[] = {"shape", "bytes", "type", "name", "memory", "numa", "address", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    const buffer *self = (buffer *)base;
    switch (which) {
    case SHAPE:
        lua_createtable(L, self->shape.rank, 0);
        for (int i = 0; i < self->shape.rank; i++) {
            lua_pushinteger(L, (lua_Integer)self->shape.extents[i]);
            lua_rawseti(L, -2, i + 1);
        }
        break;
    case BYTES:
    case NUMA:
        stack_push_known(L, which == BYTES ? (int64_t)self->bytes : self->block.numa_node);
        break;
    case ADDRESS:
        check_status(L, foreign_expose_memory((buffer *)base));
        lua_pushinteger(L, (lua_Integer)self->address);
        break;
    case TYPE:
        value_push_type(L, self->type);
        break;
    default:
        lua_pushstring(L, which == NAME ? self->name : buffer_memory_names[self->block.kind]);
    }
}

static void describe(lua_State *L, object *base)
{
    const buffer *self = (buffer *)base;
    lua_pushfstring(L, self->name ? "buffer '%s' " : "buffer ", self->name);
    lua_pushstring(L, self->type->name);
    push_shape(L, &self->shape);
    lua_pushfstring(L, " in %s memory on %s", buffer_memory_names[self->block.kind], context_of(base)->device->id);
    lua_concat(L, 4);
}

static const luaL_Reg methods[] = {
    {"fill", fill},
    {"random", randomise},
    {"set", set},
    {"get", get},
    {"at", at},
    {"get_bytes", get_bytes},
    {"set_bytes", set_bytes},
    {"slice", slice},
    {"copy_from", copy_from},
    {"equals", equals},
    {"check", check},
    {"prefetch", prefetch},
    {"tensor_map", bind_buffer_tensor_map},
    {"save_npy", save_npy},
    {NULL, NULL},
};
static const luaL_Reg metamethods[] = {{"__len", length}, {NULL, NULL}};

const handle_type bind_buffer = {
    .class = &buffer_class,
    .methods = methods,
    .fields = fields,
    .field = field,
    .describe = describe,
    .metamethods = metamethods,
    .index_hint =
        "a buffer cannot be indexed: read with buffer:at(offset) and write with buffer:set({ value }, offset); "
        "offsets start at 0",
};
