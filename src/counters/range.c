#include "counters/range.h"

#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "base/once.h"
#include "cupti/cupti.h"

struct range {
    context *owner;
    metrics plan;
    CUpti_RangeProfiler_Object *profiler; /* while it has the hardware */
    uint8_t *image;
    size_t image_size;
    bool counting, in_pass;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range *holder;
static uint8_t *availability[DEVICE_MAX_GPUS];

#define PROFILER(self, name, ...) \
    CUPTI(cuptiRangeProfiler##name, \
          &CUPTI_PARAMS(RangeProfiler_##name, .pRangeProfilerObject = (self)->profiler, __VA_ARGS__))

static status initialise(void)
{
    TRY(cupti_load());
    return CUPTI(cuptiProfilerInitialize, &CUPTI_PARAMS(Profiler_Initialize));
}

status range_chip(const device *of, const char **chip)
{
    static once initialised = ONCE_INIT;
    TRY(once_run(&initialised, initialise));
    CUpti_Device_GetChipName_Params named = CUPTI_PARAMS(Device_GetChipName, .deviceIndex = (size_t)of->ordinal);
    TRY(CUPTI(cuptiDeviceGetChipName, &named));
    *chip = named.pChipName;
    return STATUS_OK;
}

static CUcontext handle_of(const range *self)
{
    return ((cuda_context *)self->owner->dispatcher.context)->handle;
}

static void set_in_pass(range *self, bool in_pass)
{
    recorder_count_passes(in_pass - self->in_pass);
    self->in_pass = in_pass;
}

/* Its own failures go unreported, so that they do not hide the one that led here. */
static status disable(range *self)
{
    if (self->in_pass) {
        cupti.cuptiRangeProfilerPopRange(&CUPTI_PARAMS(RangeProfiler_PopRange, .pRangeProfilerObject = self->profiler));
        cupti.cuptiRangeProfilerStop(&CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = self->profiler));
    }
    cupti.cuptiRangeProfilerDisable(&CUPTI_PARAMS(RangeProfiler_Disable, .pRangeProfilerObject = self->profiler));
    return STATUS_OK;
}

static void evict_holder(void)
{
    DISPATCH_AROUND(&holder->owner->dispatcher, counters_close, disable(holder));
    holder->profiler = NULL;
    holder->counting = false;
    set_in_pass(holder, false);
    holder = NULL;
}

static status read_availability(range *self, uint8_t **image)
{
    CUpti_Profiler_GetCounterAvailability_Params query =
        CUPTI_PARAMS(Profiler_GetCounterAvailability, .ctx = handle_of(self));
    TRY(CUPTI(cuptiProfilerGetCounterAvailability, &query));
    query.pCounterAvailabilityImage = memory_new(query.counterAvailabilityImageSize, 1);
    status outcome = CUPTI(cuptiProfilerGetCounterAvailability, &query);
    if (outcome == STATUS_OK)
        *image = query.pCounterAvailabilityImage;
    else
        free(query.pCounterAvailabilityImage);
    return outcome;
}

/* A machine that refuses to say what is available refuses to start too, which is where that is reported: by then the
   names have been checked. */
static status plan(range *self, const memory_strings *names)
{
    const char *chip;
    TRY(range_chip(self->owner->device, &chip));
    uint8_t **image = &availability[self->owner->device->ordinal];
    if (!*image)
        DISPATCH_AROUND(&self->owner->dispatcher, counters_start, read_availability(self, image));
    return metrics_plan(&self->plan, chip, *image, names);
}

status range_open(context *owner, const memory_strings *names, range **made)
{
    range *self = memory_new(1, sizeof *self);
    self->owner = owner;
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
    return self->plan.passes;
}

static status enable(range *self)
{
    CUpti_RangeProfiler_Enable_Params enabled = CUPTI_PARAMS(RangeProfiler_Enable, .ctx = handle_of(self));
    TRY(CUPTI(cuptiRangeProfilerEnable, &enabled));
    self->profiler = enabled.pRangeProfilerObject;
    holder = self;
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        CUPTI_PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = self->profiler,
                     .pMetricNames = (const char **)self->plan.names.items, .numMetrics = self->plan.names.count,
                     .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    TRY(CUPTI(cuptiRangeProfilerGetCounterDataSize, &size));
    self->image_size = size.counterDataSize;
    self->image = memory_resize(self->image, self->image_size, 1);
    return STATUS_OK;
}

static status start_pass(range *self, bool first)
{
    if (!self->profiler)
        TRY(enable(self));
    if (first) {
        TRY(CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
                  &CUPTI_PARAMS(RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = self->profiler,
                                .counterDataSize = self->image_size, .pCounterData = self->image)));
        TRY(PROFILER(self, SetConfig, .configSize = self->plan.config_size, .pConfig = self->plan.config,
                     .counterDataImageSize = self->image_size, .pCounterDataImage = self->image,
                     .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1,
                     .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1));
    }
    TRY(PROFILER(self, Start));
    self->counting = true;
    set_in_pass(self, true);
    return PROFILER(self, PushRange, .pRangeName = "gpulua");
}

status range_start_pass(range *self, bool first)
{
    pthread_mutex_lock(&lock);
    if (holder && holder != self && !holder->counting)
        evict_holder();
    status outcome = holder && holder != self
                         ? FAIL("the GPU's counters are busy: another counter session is running; "
                                "stop it first, or put both lists of events in one session")
                         : DISPATCH_AROUND(&self->owner->dispatcher, counters_start, start_pass(self, first));
    pthread_mutex_unlock(&lock);
    return outcome;
}

static status stop_pass(range *self, bool *finished, double *values)
{
    CUpti_RangeProfiler_Stop_Params stopped = CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = self->profiler);
    TRY(PROFILER(self, PopRange));
    TRY(CUPTI(cuptiRangeProfilerStop, &stopped));
    set_in_pass(self, false);
    *finished = stopped.isAllPassSubmitted;
    if (!*finished)
        return STATUS_OK;
    self->counting = false;
    CUpti_RangeProfiler_DecodeData_Params decoded =
        CUPTI_PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = self->profiler);
    TRY(CUPTI(cuptiRangeProfilerDecodeData, &decoded));
    if (decoded.numOfRangeDropped)
        return FAIL("CUPTI dropped the counted range");
    return metrics_evaluate(&self->plan, self->image, self->image_size, values);
}

status range_stop_pass(range *self, bool *finished, double *values)
{
    pthread_mutex_lock(&lock);
    status outcome = DISPATCH_AROUND(&self->owner->dispatcher, counters_stop, stop_pass(self, finished, values));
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
    metrics_free(&self->plan);
    free(self->image);
    free(self);
}
