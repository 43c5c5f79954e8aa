/* replay_rule(draw, series, tick, precision, samples) applies the stopping rule to the rounds that draw() makes up, and
   returns the statistics of the last series. It is built with the rule's own source. */
#include <lauxlib.h>

#include "bind/args/stack.h"
#include "measure/statistics/stopping_rule.h"

static int replay(lua_State *L)
{
    stopping_rule rule = {.series = (size_t)luaL_checkinteger(L, 2),
                          .precision = luaL_checknumber(L, 4),
                          .wanted = (size_t)luaL_checkinteger(L, 5)};
    rule.ticks[0] = rule.ticks[1] = luaL_checknumber(L, 3);
    while (!rule.stopped_by) {
        lua_pushvalue(L, 1);
        lua_call(L, 0, 2);
        stopping_rule_add(&rule, (double[]){lua_tonumber(L, -2), lua_tonumber(L, -1)});
        lua_pop(L, 2);
    }
    size_t last = rule.series - 1;
    stats times = stopping_rule_times(&rule, last), ratios = stopping_rule_ratios(&rule, last);
    lua_newtable(L);
    stack_set_number(L, "median", times.median);
    stack_set_number(L, "ci_low", times.low);
    stack_set_number(L, "ci_high", times.high);
    stack_set_number(L, "min", times.min);
    stack_set_number(L, "max", times.max);
    stack_set_number(L, "mean", times.mean);
    stack_set_number(L, "stddev", times.stddev);
    stack_set_number(L, "ratio_low", ratios.low);
    stack_set_number(L, "ratio_high", ratios.high);
    stack_set_string(L, "stopped_by", stopping_rule_stop_names[rule.stopped_by]);
    lua_newtable(L);
    for (size_t i = 0; i < rule.rounds; i++) {
        lua_pushnumber(L, rule.values[i * rule.series + last]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "samples");
    stopping_rule_clear(&rule);
    return 1;
}

int luaopen_replay_rule(lua_State *L)
{
    lua_pushcfunction(L, replay);
    return 1;
}
