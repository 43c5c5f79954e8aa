#include "measure/kernel_timer.h"

#include "cupti/activity.h"

status kernel_timer_start(context *on)
{
    if (!on->dispatcher.backend->is_gpu)
        return STATUS_OK;
    status outcome = DISPATCH_AROUND(&on->dispatcher, trace_start, activity_start_totals(on->device->ordinal));
    return outcome == STATUS_UNAVAILABLE ? FAIL_AS(outcome, "%s, or use timer = \"events\"", status_message())
                                         : outcome;
}

void kernel_timer_stop(context *on)
{
    if (on->dispatcher.backend->is_gpu)
        DISPATCH_AROUND(&on->dispatcher, trace_stop, (activity_stop_totals(on->device->ordinal), STATUS_OK));
}

bool kernel_timer_traces_alone(void)
{
    return activity_users() == 1;
}

status kernel_timer_read(context *on, kernel_totals *totals)
{
    if (!on->dispatcher.backend->is_gpu)
        return DISPATCH(&on->dispatcher, kernel_totals, totals);
    return DISPATCH_AROUND(&on->dispatcher, trace_flush, activity_read_totals(on->device->ordinal, totals));
}

void kernel_timer_log(context *on, kernel_log *into)
{
    if (into)
        kernel_log_free(into);
    if (on->dispatcher.backend->is_gpu)
        activity_log_kernels(on->device->ordinal, into);
}
