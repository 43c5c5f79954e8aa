#include "measure/sensors.h"

#include <sys/param.h>

#include "base/clock.h"

/* NVML's power is a mean over the last second, and is renewed about ten times a second. */
static const double POWER_SECONDS = 1.15, MIN_BUSY_SHARE = 0.75;

void sensors_start(sensors *self, const timer *on, bool of_one_body)
{
    *self = (sensors){.since = clock_now(), .busy_before = on->busy_seconds, .of_one_body = of_one_body};
}

static bool power_is_own(const sensors *self, const timer *on)
{
    double seconds = clock_now() - self->since;
    return self->of_one_body && seconds >= POWER_SECONDS &&
           on->busy_seconds - self->busy_before >= MIN_BUSY_SHARE * seconds;
}

void sensors_read(sensors *self, const timer *on)
{
    device *of = on->context->device;
    backend_readings now, *all = &self->all;
    if (DISPATCH(&of->dispatcher, device_sense, of->ordinal, &now) != STATUS_OK)
        return;
    if (!power_is_own(self, on))
        now.milliwatts = -1;
    if (self->any) {
        /* An unknown clock is negative, and so as an unsigned number it is never the lower one. */
        now.sm_clock = (int64_t)MIN((uint64_t)all->sm_clock, (uint64_t)now.sm_clock);
        now.memory_clock = (int64_t)MIN((uint64_t)all->memory_clock, (uint64_t)now.memory_clock);
        now.milliwatts = MAX(all->milliwatts, now.milliwatts);
        now.throttle |= all->throttle;
    }
    *all = now;
    self->any = true;
}
