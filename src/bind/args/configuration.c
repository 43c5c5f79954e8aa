#include "bind/args/configuration.h"

#include "bind/args/peek.h"

enum { DEFAULT_BLOCK = 256 };

void configuration_dimensions(lua_State *L, int index, const char *what, uint64_t into[3])
{
    into[1] = into[2] = 1;
    if (!lua_istable(L, index)) {
        into[0] = (uint64_t)check_integer(L, index, what, 1, LUA_MAXINTEGER);
        return;
    }
    size_t count = check_list(L, index, what, 3);
    if (count == 0)
        check_fail(L, "%s must be a number or { x, y, z }, got an empty table", what);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        into[i] = (uint64_t)check_integer(L, -1, what, 1, LUA_MAXINTEGER);
        lua_pop(L, 1);
    }
}

#define KEY_IS(name) (entry->key_length == sizeof(name) - 1 && memcmp(entry->key, name, sizeof(name) - 1) == 0)

/* Takes a correct configuration in one dimension, and leaves anything else to read_fully. */
static bool read_quickly(lua_State *L, int index, launch_request *request, uint64_t *threads)
{
    peek_entry entries[PEEK_MAX];
    int count = peek_table(L, index, entries);
    for (const peek_entry *entry = entries; entry - entries < count; entry++) {
        if (entry->block) {
            object *given = handle_object_in(entry->block, entry->block_size);
            if (!KEY_IS("stream") || !given || given->class != &stream_class)
                return false;
            request->stream = (stream *)given;
            continue;
        }
        uint64_t *into = KEY_IS("grid")      ? request->grid
                         : KEY_IS("block")   ? request->block
                         : KEY_IS("threads") ? threads
                         : KEY_IS("shared")  ? &request->shared
                                             : NULL;
        if (!into || entry->integer < (into != &request->shared))
            return false;
        *into = (uint64_t)entry->integer;
    }
    return count >= 0;
}

RARE static void read_fully(lua_State *L, int index, launch_request *request, uint64_t threads[3])
{
    enum { GRID, BLOCK, THREADS, SHARED, STREAM, CLUSTER, COOPERATIVE };
    static const char *const keys[] = {"grid", "block", "threads", "shared", "stream", "cluster", "cooperative", NULL};
    if (!lua_istable(L, index))
        check_expected(L, index, "the launch configuration", "a table such as { grid = 4, block = 256 }");
    int first = check_options(L, index, keys);
    uint64_t *into[] = {request->grid, request->block, threads};
    for (int key = GRID; key <= THREADS; key++)
        if (!lua_isnil(L, first + key))
            configuration_dimensions(L, first + key, keys[key], into[key]);
    request->shared = (uint64_t)check_integer_or(L, first + SHARED, "shared", 0, LUA_MAXINTEGER, 0);
    request->stream = handle_check_or_nil(L, first + STREAM, &stream_class, "stream");
    if (!lua_isnil(L, first + CLUSTER))
        configuration_dimensions(L, first + CLUSTER, "cluster", request->cluster);
    request->cooperative = check_boolean(L, first + COOPERATIVE, "cooperative");
}

/* A grid that comes from `threads` is rounded up to whole clusters. */
RARE static void fit_clusters(launch_request *request, bool rounds)
{
    bool given = request->cluster[0] != 0;
    for (int i = 0; i < 3; i++) {
        uint64_t size = request->cluster[i] = given ? request->cluster[i] : (uint64_t)request->kernel->facts.cluster[i];
        if (rounds)
            request->grid[i] = ((request->grid[i] - 1) / size + 1) * size;
    }
}

void configuration_check(lua_State *L, int index, launch_request *request)
{
    uint64_t threads[3] = {0, 1, 1}, *grid = request->grid, *block = request->block;
    grid[0] = block[0] = request->shared = request->cluster[0] = 0;
    request->cooperative = false;
    grid[1] = grid[2] = block[1] = block[2] = 1;
    request->stream = NULL;
    if (!read_quickly(L, index, request, threads))
        read_fully(L, index, request, threads);
    if (!threads[0] == !grid[0])
        check_fail(L, "the launch configuration needs either grid or threads%s", threads[0] ? ", not both" : "");
    if (!block[0] && !threads[0])
        check_fail(L, "the launch configuration needs block as well as grid");
    if (!block[0])
        block[0] = (uint64_t)(request->kernel->facts.max_threads < DEFAULT_BLOCK ? request->kernel->facts.max_threads
                                                                                 : DEFAULT_BLOCK);
    for (int i = 0; threads[0] && i < 3; i++)
        grid[i] = (threads[i] - 1) / block[i] + 1; // NOLINT(*DivideZero): every extent is at least 1
    if (request->cluster[0] || request->kernel->facts.cluster[0])
        fit_clusters(request, threads[0]);
}
