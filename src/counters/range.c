#include "counters/range.h"

#include <stdlib.h>

#include "backend/cuda/cuda.h"

struct range {
    context *owner;
    range_profiler profiler;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range *holder; /* the range whose profiler is enabled, if any */
static uint8_t *availability[LIMITS_MAX_GPUS];

#define IN_CONTEXT(self, operation, call) DISPATCH_AROUND(&(self)->owner->dispatcher, operation, call)

static void evict_holder(void)
{
    if (IN_CONTEXT(holder, counters_close, (range_profiler_disable(&holder->profiler), STATUS_OK)) != STATUS_OK)
        range_profiler_forget(&holder->profiler);
    holder = NULL;
}

/* Checks the names and schedules their passes. A machine that refuses to say what is available refuses to start too, so
   that is reported at the start, after any mistake in the names. */
static status plan(range *self, const memory_strings *names)
{
    const char *chip;
    TRY(range_profiler_chip(self->owner->device->ordinal, &chip));
    uint8_t **image = &availability[self->owner->device->ordinal];
    if (!*image)
        IN_CONTEXT(self, counters_start, range_profiler_availability(&self->profiler, image));
    return metrics_plan(&self->profiler.plan, chip, *image, names);
}

status range_open(context *owner, const memory_strings *names, range **made)
{
    if (owner->green)
        return FAIL_AS(STATUS_UNAVAILABLE, "GPU counters cover all multiprocessors, so they cannot count in a context "
                                           "that was made with sm_count");
    range *self = memory_new(1, sizeof *self);
    self->owner = owner;
    self->profiler.context = ((cuda_context *)owner->dispatcher.context)->handle;
    pthread_mutex_lock(&lock);
    status outcome = plan(self, names);
    pthread_mutex_unlock(&lock);
    if (outcome == STATUS_OK)
        *made = self;
    else
        range_close(self);
    return outcome;
}

size_t range_passes(const range *self)
{
    return self->profiler.plan.passes;
}

status range_start_pass(range *self, bool first)
{
    pthread_mutex_lock(&lock);
    if (holder && holder != self && !holder->profiler.counting)
        evict_holder();
    status outcome = holder && holder != self
                         ? FAIL("the GPU's counters are busy: another counter session is running; "
                                "stop it first, or put both lists of events in one session")
                         : IN_CONTEXT(self, counters_start, range_profiler_start_pass(&self->profiler, first));
    if (self->profiler.enabled)
        holder = self;
    pthread_mutex_unlock(&lock);
    return outcome;
}

status range_stop_pass(range *self, bool *finished, double *values)
{
    pthread_mutex_lock(&lock);
    status outcome = IN_CONTEXT(self, counters_stop, range_profiler_stop_pass(&self->profiler, finished, values));
    pthread_mutex_unlock(&lock);
    return outcome;
}

void range_abort(range *self)
{
    pthread_mutex_lock(&lock);
    if (holder == self)
        evict_holder();
    pthread_mutex_unlock(&lock);
}

void range_close(range *self)
{
    range_abort(self);
    range_profiler_free(&self->profiler);
    free(self);
}
