/* The counter of a made-up energy sensor. The device draws the environment's WATTS, and each call of spend() costs as
   many joules more as its argument says. A script loads the same library with package.loadlib to reach that. */
#pragma once

#include <lua.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"

static pthread_mutex_t energy_lock = PTHREAD_MUTEX_INITIALIZER;
static double spent, spent_by_step, last_step;

/* Brings the counter up to its latest step, and then adds to what the next one will show. */
static double advance(double period, double joules)
{
    pthread_mutex_lock(&energy_lock);
    static double known_period;
    known_period = period ? period : known_period;
    double step = known_period ? known_period * (double)(long long)(clock_now() / known_period) : 0;
    if (step > last_step) {
        spent_by_step = spent;
        last_step = step;
    }
    spent += joules;
    const char *watts = getenv("WATTS");
    double total = spent_by_step + last_step * (watts ? strtod(watts, NULL) : 0);
    pthread_mutex_unlock(&energy_lock);
    return total;
}

static double stand_in_joules(double period)
{
    return advance(period, 0);
}

int spend(lua_State *L)
{
    advance(0, lua_tonumber(L, 1));
    return 0;
}
