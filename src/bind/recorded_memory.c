/* The functions of gpulua.native for a recording's memory: its files, its place, and where two buffers differ. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/zstd_file.h"
#include "bind/args/value.h"
#include "bind/bind.h"
#include "core/memory/data.h"

/* Returns the integer at that position of the list that is the entry `entry` of the list at `index`. */
static lua_Integer integer_in(lua_State *L, int index, size_t entry, int position)
{
    lua_geti(L, index, (lua_Integer)entry + 1);
    lua_geti(L, -1, position);
    lua_Integer found = lua_tointeger(L, -1);
    lua_pop(L, 2);
    return found;
}

/* Takes two paths. Returns a list of each frame's size and checksum; or nil and the problem. */
static int pack(lua_State *L)
{
    zstd_file_frame *frames;
    size_t count;
    status outcome = zstd_file_pack(luaL_checkstring(L, 1), luaL_checkstring(L, 2), &frames, &count);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 2, 0);
        lua_pushinteger(L, (lua_Integer)frames[i].bytes);
        stack_append(L);
        lua_pushinteger(L, frames[i].checksum);
        stack_append(L);
        stack_append(L);
    }
    free(frames);
    if (outcome != STATUS_OK)
        lua_pushnil(L);
    return 1 + bind_push_problem(L, outcome);
}

static int close_reader(lua_State *L)
{
    zstd_file_close(lua_touserdata(L, 1));
    return 0;
}

static status fill_from(zstd_file_reader *reader, buffer *target)
{
    const char *bytes;
    for (size_t done = 0, size; done < target->bytes; done += size) {
        TRY(interrupt_check());
        TRY(zstd_file_read(reader, target->bytes - done, &bytes, &size));
        TRY(data_write(target, done, bytes, size, NULL));
    }
    return STATUS_OK;
}

/* Takes a path, its frames as `pack` gave them, and a list of buffers, which get its contents one after the other. */
static int unpack(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    size_t count = check_list(L, 2, "the frames", INT32_MAX), targets = check_list(L, 3, "the buffers", INT32_MAX);
    zstd_file_frame *frames = lua_newuserdatauv(L, count * sizeof *frames, 0);
    for (size_t i = 0; i < count; i++)
        frames[i] = (zstd_file_frame){(uint64_t)integer_in(L, 2, i, 1), (uint32_t)integer_in(L, 2, i, 2)};
    zstd_file_reader *reader = stack_push_closable(L, sizeof *reader, "gpulua.unpacking", close_reader);
    lua_toclose(L, -1);
    *reader = (zstd_file_reader){path, frames, count};
    for (size_t i = 0; i < targets; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 3, (lua_Integer)i + 1);
        check_status(L, fill_from(reader, handle_check(L, -1, &buffer_class, "each of the buffers")));
    }
    return 0;
}

/* Takes a device and a list of { address, bytes }, at which `allocate_at` is about to be called. */
static int reserve(lua_State *L)
{
    device *on = handle_check(L, 1, &device_class, NULL);
    intervals addresses = {0};
    for (size_t i = 0, count = check_list(L, 2, "the ranges", INT32_MAX); i < count; i++) {
        uint64_t begin = (uint64_t)integer_in(L, 2, i, 1);
        intervals_add(&addresses, (interval){begin, begin + (uint64_t)integer_in(L, 2, i, 2)});
    }
    status outcome = DISPATCH(&on->dispatcher, reserve, &addresses);
    intervals_free(&addresses);
    check_status(L, outcome);
    return 0;
}

/* Takes a context, an address, a size and a kind of memory. Returns a buffer of bytes. */
static int allocate_at(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    const buffer_request request = {type_of_scalar(SCALAR_U8),
                                    {1, {(size_t)luaL_checkinteger(L, 3)}},
                                    (backend_memory)check_choice(L, 4, "memory", buffer_memory_names),
                                    .numa_node = -1,
                                    .address = (void *)luaL_checkinteger(L, 2)}; // NOLINT(performance-no-int-to-ptr)
    return bind_allocate(L, owner, &request);
}

/* Takes a buffer, an offset in bytes, a type, a count and perhaps a name. Unlike gpu.wrap it does not search. */
static int view(lua_State *L)
{
    buffer *whole = handle_check(L, 1, &buffer_class, NULL);
    size_t offset = (size_t)check_integer(L, 2, "the offset", 0, (lua_Integer)whole->bytes);
    buffer_request request = {value_check_type(L, 3, "the type"), .kind = whole->block.kind, .numa_node = -1};
    lua_Integer room = (lua_Integer)((whole->bytes - offset) / request.type->size);
    request.shape = (buffer_shape){1, {(size_t)check_integer_or(L, 4, "the count", 0, room, room)}};
    request.name = check_string_or(L, 5, "the name", NULL);
    buffer **made = handle_start(L);
    return handle_finish(
        L,
        OBJECT_USING(&whole->base, buffer_view(whole->owner, whole->pointees, whole->address + offset, &request, made)),
        0);
}

/* Compares the elements of `a` in that interval. */
static status compare_part(buffer *a, data_elements b, interval part, const double tolerance[2],
                           elements_verdict *found)
{
    buffer *slice;
    TRY(buffer_slice(a, part.begin, part.end - part.begin, &slice));
    b.address += b.repeated ? 0 : part.begin * b.type->size;
    status outcome = data_compare(slice, b, tolerance[0], tolerance[1], NULL, found);
    object_drop(&slice->base);
    found->first += part.begin;
    return outcome;
}

/* Takes a buffer, another like it or one byte, and perhaps rtol and atol. Elements with equal bits are equal. Returns
   nothing if they agree; else how many differ, the first's offset, the offset after the last, and the largest error. */
static int difference(lua_State *L)
{
    buffer *a = handle_check(L, 1, &buffer_class, NULL);
    data_elements b = {.type = a->type, .address = &(char){(char)lua_tointeger(L, 2)}, .repeated = true};
    if (!lua_isinteger(L, 2))
        b = data_elements_of(handle_check(L, 2, &buffer_class, NULL));
    luaL_argcheck(L, b.repeated ? a->type->size == 1 : b.buffer->bytes == a->bytes && type_same(a->type, b.type), 2,
                  "unlike");
    b.matches_nan = true;
    const double tolerance[] = {lua_tonumber(L, 3), lua_tonumber(L, 4)};
    elements_verdict all, later;
    check_status(L, compare_part(a, b, (interval){0, a->count}, tolerance, &all));
    if (all.count == 0)
        return 0;
    size_t last = all.first + all.count - 1,
           end = a->count; /* the last difference lies from `last` on, and before `end` */
    while (end - last > 1) {
        size_t middle = last + (end - last) / 2;
        check_status(L, compare_part(a, b, (interval){middle, end}, tolerance, &later));
        *(later.count ? &last : &end) = later.count ? later.first + later.count - 1 : middle;
    }
    lua_pushinteger(L, (lua_Integer)all.count);
    lua_pushinteger(L, (lua_Integer)all.first);
    lua_pushinteger(L, (lua_Integer)end);
    lua_pushnumber(L, elements_decode(SCALAR_F64, all.largest));
    return 4;
}

const luaL_Reg bind_recorded_memory_natives[] = {
    {"pack", pack}, {"unpack", unpack},         {"reserve", reserve}, {"allocate_at", allocate_at},
    {"view", view}, {"difference", difference}, {NULL, NULL},
};
