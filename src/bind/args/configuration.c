#include "bind/args/configuration.h"

enum { DEFAULT_BLOCK = 256 };

enum { GRID, BLOCK, THREADS, SHARED, STREAM, CLUSTER, COOPERATIVE, PROGRAMMATIC, CARVEOUT, KEY_COUNT };
static const char *const keys[] = {"grid",    "block",       "threads",      "shared",   "stream",
                                   "cluster", "cooperative", "programmatic", "carveout", NULL};

/* Reads a value that is not a positive integer, and so must be a list of extents. */
RARE static void read_extents(lua_State *L, int index, const char *what, uint64_t into[3])
{
    if (!lua_istable(L, index))
        check_integer(L, index, what, 1, LUA_MAXINTEGER); /* raises */
    size_t count = check_list(L, index, what, 3);
    if (count == 0)
        check_fail(L, "%s must be a number or { x, y, z }, got an empty table", what);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        into[i] = (uint64_t)check_integer(L, -1, what, 1, LUA_MAXINTEGER);
        lua_pop(L, 1);
    }
}

void configuration_dimensions(lua_State *L, int index, const char *what, uint64_t into[3])
{
    lua_Integer x = lua_type(L, index) == LUA_TNUMBER ? lua_tointeger(L, index) : 0;
    into[0] = (uint64_t)x;
    into[1] = into[2] = 1;
    if (x < 1)
        read_extents(L, index, what, into);
}

/* Returns the position in `keys` of the key at `index`, or KEY_COUNT. Unrolled, each comparison is with constants. */
static int find_key(lua_State *L, int index)
{
    size_t length;
    const char *name = lua_tolstring(L, index, &length);
#pragma GCC unroll 9
    for (int key = 0; key < KEY_COUNT; key++)
        if (length == strlen(keys[key]) && memcmp(name, keys[key], strlen(keys[key])) == 0)
            return key;
    return KEY_COUNT;
}

/* Walks the table once, and sets `at` to the stack position of each value. This is check_options made for speed: all
   keys and values stay on the stack, where the LUA_MINSTACK free slots just hold them. */
static void push_entries(lua_State *L, int index, int at[KEY_COUNT])
{
    if (!lua_istable(L, index))
        check_expected(L, index, "the launch configuration", "a table such as { grid = 4, block = 256 }");
    int top = lua_gettop(L);
    lua_pushnil(L);
    for (int position = top + 1; lua_next(L, index); position += 2) {
        int key = find_key(L, position);
        if (key == KEY_COUNT) {
            lua_settop(L, top);
            check_options(L, index, keys); /* raises the usual error for that key */
            return;
        }
        at[key] = position + 1;
        lua_pushvalue(L, position);
    }
}

/* Reads the keys that only change how a launch is scheduled. With them, the table may have filled the stack. */
RARE static void read_hints(lua_State *L, const int at[KEY_COUNT], launch_request *request)
{
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    request->programmatic = at[PROGRAMMATIC] && check_boolean(L, at[PROGRAMMATIC], "programmatic");
    if (!at[CARVEOUT])
        return;
    double share = lua_type(L, at[CARVEOUT]) == LUA_TNUMBER ? lua_tonumber(L, at[CARVEOUT]) : -1;
    if (!(share >= 0 && share <= 1))
        check_expected(L, at[CARVEOUT], "carveout", "a fraction from 0 to 1 of the largest shared memory");
    request->carveout = (unsigned char)(1 + lround(100 * share));
}

/* Checks the values in a fixed order, so that the error for a table does not depend on how Lua hashes its keys. */
static void read_table(lua_State *L, int index, launch_request *request, uint64_t threads[3])
{
    int at[KEY_COUNT] = {0};
    push_entries(L, index, at);
    request->programmatic = false;
    request->carveout = 0;
    if (at[PROGRAMMATIC] || at[CARVEOUT])
        read_hints(L, at, request);
    if (at[GRID])
        configuration_dimensions(L, at[GRID], "grid", request->grid);
    if (at[BLOCK])
        configuration_dimensions(L, at[BLOCK], "block", request->block);
    if (at[THREADS])
        configuration_dimensions(L, at[THREADS], "threads", threads);
    request->shared = at[SHARED] ? (uint64_t)check_integer(L, at[SHARED], "shared", 0, LUA_MAXINTEGER) : 0;
    request->stream = at[STREAM] ? handle_check(L, at[STREAM], &stream_class, "stream") : NULL;
    if (at[CLUSTER])
        configuration_dimensions(L, at[CLUSTER], "cluster", request->cluster);
    request->cooperative = at[COOPERATIVE] && check_boolean(L, at[COOPERATIVE], "cooperative");
}

/* Takes the kernel's own cluster size unless one was given. With `rounds`, rounds the grid up to whole clusters. */
RARE static void fit_clusters(launch_request *request, bool rounds)
{
    bool given = request->cluster[0] != 0;
    for (int i = 0; i < 3; i++) {
        uint64_t size = request->cluster[i] = given ? request->cluster[i] : (uint64_t)request->kernel->facts.cluster[i];
        if (rounds)
            request->grid[i] = ((request->grid[i] - 1) / size + 1) * size;
    }
}

/* Takes the block that the kernel requires, or else DEFAULT_BLOCK threads or as many as it allows. */
static void choose_block(const kernel *of, uint64_t block[3])
{
    block[0] = (uint64_t)(of->facts.max_threads < DEFAULT_BLOCK ? of->facts.max_threads : DEFAULT_BLOCK);
    for (int i = 0; of->required.block[0] && i < 3; i++)
        block[i] = of->required.block[i];
}

void configuration_check(lua_State *L, int index, launch_request *request)
{
    uint64_t threads[3] = {0, 1, 1}, *grid = request->grid, *block = request->block;
    grid[0] = block[0] = request->cluster[0] = 0;
    grid[1] = grid[2] = block[1] = block[2] = 1;
    read_table(L, index, request, threads);
    if (!threads[0] == !grid[0])
        check_fail(L, "the launch configuration needs either grid or threads%s", threads[0] ? ", not both" : "");
    if (!block[0] && !threads[0] && !request->kernel->required.block[0])
        check_fail(L, "the launch configuration needs block as well as grid");
    if (!block[0])
        choose_block(request->kernel, block);
    for (int i = 0; threads[0] && i < 3; i++)
        grid[i] = (threads[i] - 1) / block[i] + 1; // NOLINT(*DivideZero): every extent is at least 1
    if (request->cluster[0] || request->kernel->facts.cluster[0])
        fit_clusters(request, threads[0]);
}
