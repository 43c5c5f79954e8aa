#include "cupti/range_profiler.h"

#include <stdlib.h>

#include "cupti/cupti.h"
#include "cupti/profiler.h"
#include "cupti/sass_metrics.h"
#include "profile/recorder.h"

#define PROFILER(self, name, ...) \
    CUPTI(cuptiRangeProfiler##name, \
          &CUPTI_PARAMS(RangeProfiler_##name, .pRangeProfilerObject = (self)->object, __VA_ARGS__))

status range_profiler_availability(const range_profiler *self, uint8_t **image, size_t *size)
{
    CUpti_Profiler_GetCounterAvailability_Params query =
        CUPTI_PARAMS(Profiler_GetCounterAvailability, .ctx = self->context);
    TRY(CUPTI(cuptiProfilerGetCounterAvailability, &query));
    query.pCounterAvailabilityImage = memory_new(query.counterAvailabilityImageSize, 1);
    status outcome = CUPTI(cuptiProfilerGetCounterAvailability, &query);
    *size = query.counterAvailabilityImageSize;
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

static size_t max_ranges(const range_profiler *self)
{
    return self->kernels ? self->kernels : 1;
}

static status enable(range_profiler *self)
{
    TRY(profiler_initialise());
    CUpti_RangeProfiler_Enable_Params enabled = CUPTI_PARAMS(RangeProfiler_Enable, .ctx = self->context);
    TRY(CUPTI(cuptiRangeProfilerEnable, &enabled));
    self->object = enabled.pRangeProfilerObject;
    self->enabled = true;
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        CUPTI_PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = self->object,
                     .pMetricNames = (const char **)self->plan.names.items, .numMetrics = self->plan.names.count,
                     .maxNumOfRanges = max_ranges(self), .maxNumRangeTreeNodes = (uint32_t)max_ranges(self));
    TRY(CUPTI(cuptiRangeProfilerGetCounterDataSize, &size));
    self->image_size = size.counterDataSize;
    self->image = memory_resize(self->image, self->image_size, 1);
    return STATUS_OK;
}

static status configure(range_profiler *self)
{
    TRY(CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
              &CUPTI_PARAMS(RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = self->object,
                            .counterDataSize = self->image_size, .pCounterData = self->image)));
    return PROFILER(self, SetConfig, .configSize = self->plan.config_size, .pConfig = self->plan.config,
                    .counterDataImageSize = self->image_size, .pCounterDataImage = self->image,
                    .range = self->kernels ? CUPTI_AutoRange : CUPTI_UserRange, .replayMode = CUPTI_UserReplay,
                    .maxRangesPerPass = max_ranges(self), .numNestingLevels = 1, .minNestingLevel = 1,
                    .targetNestingLevel = 1);
}

static status start(range_profiler *self)
{
    TRY(PROFILER(self, Start));
    self->counting = true;
    set_in_pass(self, true);
    return self->kernels ? STATUS_OK : PROFILER(self, PushRange, .pRangeName = "gpulua");
}

/* Ends a pass. After the last one, `counting` is false. */
static status stop(range_profiler *self)
{
    CUpti_RangeProfiler_Stop_Params stopped = CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = self->object);
    TRY(self->kernels ? STATUS_OK : PROFILER(self, PopRange));
    TRY(CUPTI(cuptiRangeProfilerStop, &stopped));
    set_in_pass(self, false);
    self->counting = !stopped.isAllPassSubmitted;
    return STATUS_OK;
}

/* Takes one count of no work, and discards it. Once SASS metrics have been collected, CUPTI 13.0 may fail to decode a
   profiler's first count, depending on how many passes the profiler before it ran. It decodes the later ones. */
static status discard_first_count(range_profiler *self)
{
    TRY(configure(self));
    do {
        TRY(start(self));
        TRY(stop(self));
    } while (self->counting);
    cupti.cuptiRangeProfilerDecodeData(&CUPTI_PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = self->object));
    return STATUS_OK;
}

status range_profiler_start_pass(range_profiler *self, bool first)
{
    if (!self->enabled) {
        TRY(enable(self));
        TRY(sass_metrics_were_used() ? discard_first_count(self) : STATUS_OK);
    }
    TRY(first ? configure(self) : STATUS_OK);
    return start(self);
}

static status evaluate(range_profiler *self, double *values)
{
    CUpti_RangeProfiler_DecodeData_Params decoded =
        CUPTI_PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = self->object);
    TRY(CUPTI(cuptiRangeProfilerDecodeData, &decoded));
    if (decoded.numOfRangeDropped && !self->kernels)
        return FAIL("CUPTI dropped the counted range");
    CUpti_RangeProfiler_GetCounterDataInfo_Params found = CUPTI_PARAMS(
        RangeProfiler_GetCounterDataInfo, .pCounterDataImage = self->image, .counterDataImageSize = self->image_size);
    TRY(self->kernels ? CUPTI(cuptiRangeProfilerGetCounterDataInfo, &found) : STATUS_OK);
    if (found.numTotalRanges != self->kernels)
        return FAIL_AS(STATUS_UNAVAILABLE, "CUPTI counted %zu of %zu launches", found.numTotalRanges, self->kernels);
    for (size_t i = 0; i < max_ranges(self); i++)
        TRY(metrics_evaluate(&self->plan, self->image, self->image_size, i, values + i * self->plan.names.count));
    return STATUS_OK;
}

status range_profiler_stop_pass(range_profiler *self, bool *finished, double *values)
{
    TRY(stop(self));
    *finished = !self->counting;
    return *finished ? evaluate(self, values) : STATUS_OK;
}

void range_profiler_disable(range_profiler *self)
{
    if (self->in_pass && !self->kernels)
        cupti.cuptiRangeProfilerPopRange(&CUPTI_PARAMS(RangeProfiler_PopRange, .pRangeProfilerObject = self->object));
    if (self->in_pass)
        cupti.cuptiRangeProfilerStop(&CUPTI_PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = self->object));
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
