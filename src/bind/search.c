/* The C half of a search's model. lua/gpulua/api/search/model.lua prepares the call. */
#include <string.h>

#include "bind/bind.h"
#include "measure/statistics/gaussian_process.h"

/* Stack positions. */
enum { AXES = 1, POSITIONS, RANKS, COUNT };

enum { MAX_AXES = 64, MAX_TRIED = 1024, MAX_CANDIDATES = 16384 };

/* Each axis has its `size`, and `powers` if it is ordered. The strings stay on the stack. */
static void read_axes(lua_State *L, gaussian_process_axis *axes, size_t count)
{
    luaL_checkstack(L, 3 * MAX_AXES + LUA_MINSTACK, NULL);
    for (size_t i = 0; i < count; i++) {
        size_t length;
        lua_rawgeti(L, AXES, (lua_Integer)i + 1);
        lua_getfield(L, -1, "size");
        lua_getfield(L, -2, "powers");
        axes[i].size = (uint32_t)check_integer(L, lua_gettop(L) - 1, "size", 1, UINT32_MAX);
        axes[i].powers = lua_tolstring(L, -1, &length);
        luaL_argcheck(L, !axes[i].powers || length == axes[i].size, AXES, "powers has the wrong length");
    }
}

static const double *read_ranks(lua_State *L, size_t count)
{
    double *ranks = lua_newuserdatauv(L, count * sizeof *ranks, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, RANKS, (lua_Integer)i + 1);
        ranks[i] = lua_tonumber(L, -1);
        luaL_argcheck(L, ranks[i] > 0 && ranks[i] < 1, RANKS, "a rank is out of range");
        lua_pop(L, 1);
    }
    return ranks;
}

static void read_positions(lua_State *L, gaussian_process *into)
{
    size_t size;
    const char *packed = luaL_checklstring(L, POSITIONS, &size);
    uint32_t *positions = memcpy(lua_newuserdatauv(L, size, 0), packed, size);
    size_t points = size / sizeof *positions / into->axis_count;
    luaL_argcheck(L, points > into->tried && points <= into->tried + MAX_CANDIDATES, POSITIONS, "wrong length");
    for (size_t i = 0; i < points * into->axis_count; i++)
        luaL_argcheck(L, positions[i] < into->axes[i % into->axis_count].size, POSITIONS, "a position is out of range");
    into->positions = positions;
    into->candidates = points - into->tried;
}

/* Takes the axes, the packed positions of the tried points and then of the candidates, the tried points' ranks, and
   how many candidates to pick. Returns their places among the candidates. */
int bind_pick_points(lua_State *L)
{
    lua_settop(L, COUNT);
    gaussian_process_axis axes[MAX_AXES];
    gaussian_process given = {axes, check_list(L, AXES, "axes", MAX_AXES),
                              .tried = check_list(L, RANKS, "ranks", MAX_TRIED)};
    if (given.axis_count == 0)
        check_fail(L, "the model needs an axis");
    read_axes(L, axes, given.axis_count);
    read_positions(L, &given);
    given.ranks = read_ranks(L, given.tried);
    size_t count = (size_t)check_integer(L, COUNT, "count", 1, (lua_Integer)given.candidates);
    size_t *picked = lua_newuserdatauv(L, count * sizeof *picked, 0);
    gaussian_process_pick(&given, count, picked);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, (lua_Integer)picked[i] + 1);
        stack_append(L);
    }
    return 1;
}
