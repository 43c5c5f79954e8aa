#include "measure/energy_meter.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/once.h"
#include "counters/host_events.h"

/* Of a counter that steps more often than MIN_STEP_SECONDS, only some steps are kept. */
static const double MIN_STEP_SECONDS = 0.05, MAX_STILL_SECONDS = 3, JOULES_PER_RAPL_COUNT = 1e-9;
enum { PAUSE_MICROSECONDS = 500 };

struct energy_meter {
    device *of;
    pthread_t thread;
    atomic_bool is_closing;
    host_events_run rapl;

    pthread_mutex_t lock; /* guards the rest */
    energy_meter_step *steps;
    size_t count;
    char *problem;
};

static host_events rapl_events;

static status add_rapl_event(const char *part, int package)
{
    char name[64];
    snprintf(name, sizeof name, "rapl:::%s_ENERGY:PACKAGE%d", part, package);
    return host_events_add(&rapl_events, name);
}

/* Only some processors count their memory's energy. */
static status find_rapl_events(void)
{
    TRY(add_rapl_event("PACKAGE", 0));
    int package = 0;
    do
        add_rapl_event("DRAM", package++);
    while (add_rapl_event("PACKAGE", package) == STATUS_OK);
    return STATUS_OK;
}

static bool is_gpu(const device *of)
{
    return of->dispatcher.backend->is_gpu;
}

static status refuse(const device *of)
{
    MEMORY_AUTO char *reason = memory_format("%s", status_message());
    return FAIL("%s has no energy sensor that can be read: %s", of->id, reason);
}

status energy_meter_check(device *of)
{
    static once found = ONCE_INIT;
    status outcome = !is_gpu(of) ? once_run(&found, find_rapl_events)
                     : strstr(of->facts.name, " MIG ")
                         ? FAIL("it is a MIG instance, and the card's one sensor counts the others too")
                         : DISPATCH(&of->dispatcher, device_energy, of->ordinal, &(double){0});
    return outcome == STATUS_OK ? STATUS_OK : refuse(of);
}

static status read_joules(energy_meter *self, double *joules)
{
    if (is_gpu(self->of))
        return DISPATCH(&self->of->dispatcher, device_energy, self->of->ordinal, joules);
    long long sum;
    TRY(host_events_read_sum(&rapl_events, &self->rapl, &sum));
    *joules = JOULES_PER_RAPL_COUNT * (double)sum;
    return STATUS_OK;
}

static void add_step(energy_meter *self, energy_meter_step step)
{
    pthread_mutex_lock(&self->lock);
    self->steps = memory_resize(self->steps, self->count + 1, sizeof step);
    self->steps[self->count++] = step;
    pthread_mutex_unlock(&self->lock);
}

/* A step came between two reads, so its time is taken as that at which the second one began. */
static status follow(energy_meter *self)
{
    double before, kept = -INFINITY;
    TRY(read_joules(self, &before));
    for (double moved = clock_now(); !self->is_closing; usleep(PAUSE_MICROSECONDS)) {
        energy_meter_step now = {clock_now()};
        TRY(read_joules(self, &now.joules));
        if (now.joules < before)
            return FAIL("its counter has gone back");
        if (now.joules == before && now.time - moved > MAX_STILL_SECONDS)
            return FAIL("its counter has stood still for %g s", MAX_STILL_SECONDS);
        if (now.joules > before && now.time - kept >= MIN_STEP_SECONDS) {
            add_step(self, now);
            kept = now.time;
        }
        moved = now.joules > before ? now.time : moved;
        before = now.joules;
    }
    return STATUS_OK;
}

static void *run_thread(void *data)
{
    energy_meter *self = data;
    status outcome = is_gpu(self->of) ? STATUS_OK : host_events_start(&rapl_events, false, &self->rapl);
    if (outcome == STATUS_OK)
        outcome = follow(self);
    pthread_mutex_lock(&self->lock);
    self->problem = outcome == STATUS_OK ? NULL : memory_format("%s", status_message());
    pthread_mutex_unlock(&self->lock);
    host_events_stop(&rapl_events, &self->rapl, NULL);
    return NULL;
}

status energy_meter_open(device *of, energy_meter **made)
{
    TRY(energy_meter_check(of));
    energy_meter *self = memory_new(1, sizeof *self);
    *self = (energy_meter){of, .lock = PTHREAD_MUTEX_INITIALIZER};
    int code = pthread_create(&self->thread, NULL, run_thread, self);
    if (code != 0) {
        free(self);
        return FAIL("cannot start a thread to read the energy sensor: %s", strerror(code));
    }
    *made = self;
    return STATUS_OK;
}

status energy_meter_count(energy_meter *self, size_t *count)
{
    pthread_mutex_lock(&self->lock);
    *count = self->count;
    status outcome = self->problem ? FAIL("%s", self->problem) : STATUS_OK;
    pthread_mutex_unlock(&self->lock);
    return outcome == STATUS_OK ? STATUS_OK : refuse(self->of);
}

energy_meter_step energy_meter_at(energy_meter *self, size_t index)
{
    pthread_mutex_lock(&self->lock);
    energy_meter_step step = self->steps[index];
    pthread_mutex_unlock(&self->lock);
    return step;
}

void energy_meter_close(energy_meter *self)
{
    self->is_closing = true;
    pthread_join(self->thread, NULL);
    free(self->steps);
    free(self->problem);
    free(self);
}
