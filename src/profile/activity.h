/* The one owner of CUPTI's activity records. */
#pragma once

#include "core/context.h"

/* Kernels are traced from the first start to the last stop, in every context. */
status activity_start(context *on);
void activity_stop(context *on);
/* The traced kernels of the context's device so far. The context must be idle. */
status activity_totals(context *on, backend_kernel_totals *totals);
