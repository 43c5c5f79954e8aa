/* The one owner of CUPTI's activity records, which it traces in every context. */
#pragma once

#include "core/context.h"

/* For the kernel timer. Starts and stops pair up. */
status activity_start(context *on);
void activity_stop(context *on);
/* The traced kernels of the context's device so far. The context must be idle. */
status activity_totals(context *on, backend_kernel_totals *totals);

/* For a profile: from now on the recorder gets every kernel, copy and memset. A failure is noted in the profile. */
void activity_follow(void);
/* Delivers the records so far. With `force`, those of finished work do not wait for work that is still running. */
void activity_deliver(bool force);
void activity_unfollow(void);
