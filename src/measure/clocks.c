#include "measure/clocks.h"

#include "base/clock.h"
#include "base/interrupt.h"

/* A clock that is capped below the nominal one counts as risen once it has not grown for STILL_SECONDS. */
static const double STILL_SECONDS = 0.1, MAX_SECONDS = 1;

static status probe(context *on, double *clock, double *tick)
{
    volatile gate_signals *signals;
    TRY(interrupt_check());
    TRY(stream_gate(&on->default_stream, 0, &signals));
    TRY(stream_sync(&on->default_stream));
    *clock = signals->clock;
    *tick = signals->tick;
    return STATUS_OK;
}

status clocks_await(context *on, double *tick)
{
    device *of = on->device;
    double goal = of->settled_clock > 0 ? of->settled_clock : (double)of->facts.clock, best = 0, clock;
    for (double started = clock_now(), rose = started;;) {
        TRY(probe(on, &clock, tick));
        if (of->settled_clock > 0 && clock > of->settled_clock)
            of->settled_clock = clock; /* the clock had only paused, not settled */
        if (clock >= 0.98 * goal)
            return STATUS_OK;
        double now = clock_now();
        if (clock > 1.01 * best) {
            best = clock;
            rose = now;
        }
        if (now - rose > STILL_SECONDS || now - started > MAX_SECONDS) {
            of->settled_clock = best;
            return STATUS_OK;
        }
    }
}
