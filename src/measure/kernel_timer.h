/* The time during which a device ran kernels. A GPU's comes from CUPTI's activity records; the host keeps its own. */
#pragma once

#include "core/context.h"
#include "profile/kernel_log.h"

/* kernel_timer_stop follows a success. */
status kernel_timer_start(context *on);
void kernel_timer_stop(context *on);
/* Whether kernel_timer_stop would end CUPTI's tracing, which a profile or another GPU's timer may share. */
bool kernel_timer_traces_alone(void);
/* Gives the totals of the context's device so far. The context must be idle. */
status kernel_timer_read(context *on, kernel_totals *totals);
/* Empties `into`, and from now on adds each kernel to it, on a GPU. NULL ends that. */
void kernel_timer_log(context *on, kernel_log *into);
