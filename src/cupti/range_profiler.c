#include "cupti/range_profiler.h"

#include <stdlib.h>

#include "base/once.h"
#include "cupti/cupti.h"
#include "profile/recorder.h"

#define PROFILER(self, name, ...) \
    CUPTI(cuptiRangeProfiler##name, \
          &CUPTI_PARAMS(RangeProfiler_##name, .pRangeProfilerObject = (self)->object, __VA_ARGS__))

static void ignore_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
}

/* Subscribes for a moment first. With CUPTI 13.0, a process that counts before it has ever subscribed can make no green
   context afterwards. */
static status initialise(void)
{
    CUpti_SubscriberHandle subscriber;
    TRY(cupti_load());
    if (cupti.cuptiSubscribe(&subscriber, ignore_callback, NULL) == CUPTI_SUCCESS)
        cupti.cuptiUnsubscribe(subscriber);
    return CUPTI(cuptiProfilerInitialize, &CUPTI_PARAMS(Profiler_Initialize));
}

status range_profiler_chip(int gpu, const char **chip)
{
    static once initialised = ONCE_INIT;
    TRY(once_run(&initialised, initialise));
    CUpti_Device_GetChipName_Params named = CUPTI_PARAMS(Device_GetChipName, .deviceIndex = (size_t)gpu);
    TRY(CUPTI(cuptiDeviceGetChipName, &named));
    *chip = named.pChipName;
    return STATUS_OK;
}

status range_profiler_availability(const range_profiler *self, uint8_t **image)
{
    CUpti_Profiler_GetCounterAvailability_Params query =
        CUPTI_PARAMS(Profiler_GetCounterAvailability, .ctx = self->context);
    TRY(CUPTI(cuptiProfilerGetCounterAvailability, &query));
    query.pCounterAvailabilityImage = memory_new(query.counterAvailabilityImageSize, 1);
    status outcome = CUPTI(cuptiProfilerGetCounterAvailability, &query);
    if (outcome == STATUS_OK)
        *image = query.pCounterAvailabilityImage;
    else
        free(query.pCounterAvailabilityImage);
    return outcome;
}

static void set_in_pass(range_profiler *self, bool in_pass)
{
    recorder_count_passes(in_pass - self->in_pass);
    self->in_pass = in_pass;
}

static status enable(range_profiler *self)
{
    CUpti_RangeProfiler_Enable_Params enabled = CUPTI_PARAMS(RangeProfiler_Enable, .ctx = self->context);
    TRY(CUPTI(cuptiRangeProfilerEnable, &enabled));
    self->object = enabled.pRangeProfilerObject;
    self->enabled = true;
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        CUPTI_PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = self->object,
                     .pMetricNames = (const char **)self->plan.names.items, .numMetrics = self->plan.names.count,
                     .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    TRY(CUPTI(cuptiRangeProfilerGetCounterDataSize, &size));
    self->image_size = size.counterDataSize;
    self->image = memory_resize(self->image, self->image_size, 1);
    return STATUS_OK;
}

status range_profiler_start_pass(range_profiler *self, bool first)
{
    if (!self->enabled)
        TRY(enable(self));
    if (first) {
        TRY(CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
                  &CUPTI_PARAMS(RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = self->object,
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

status range_profiler_stop_pass(range_profiler *self, bool *finished, double *values)
{
    CUpti_RangeProfiler_Stop_Params stopped = CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = self->object);
    TRY(PROFILER(self, PopRange));
    TRY(CUPTI(cuptiRangeProfilerStop, &stopped));
    set_in_pass(self, false);
    *finished = stopped.isAllPassSubmitted;
    if (!*finished)
        return STATUS_OK;
    self->counting = false;
    CUpti_RangeProfiler_DecodeData_Params decoded =
        CUPTI_PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = self->object);
    TRY(CUPTI(cuptiRangeProfilerDecodeData, &decoded));
    if (decoded.numOfRangeDropped)
        return FAIL("CUPTI dropped the counted range");
    return metrics_evaluate(&self->plan, self->image, self->image_size, values);
}

void range_profiler_disable(range_profiler *self)
{
    if (self->in_pass) {
        cupti.cuptiRangeProfilerPopRange(&CUPTI_PARAMS(RangeProfiler_PopRange, .pRangeProfilerObject = self->object));
        cupti.cuptiRangeProfilerStop(&CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = self->object));
    }
    cupti.cuptiRangeProfilerDisable(&CUPTI_PARAMS(RangeProfiler_Disable, .pRangeProfilerObject = self->object));
    range_profiler_forget(self);
}

void range_profiler_forget(range_profiler *self)
{
    self->enabled = false;
    self->counting = false;
    set_in_pass(self, false);
}

void range_profiler_free(range_profiler *self)
{
    metrics_free(&self->plan);
    free(self->image);
}
