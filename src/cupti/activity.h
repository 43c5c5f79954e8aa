/* CUPTI's activity records, which it traces in every context. They serve the kernel timer and profiles. */
#pragma once

#include <stdbool.h>

#include "base/status.h"
#include "profile/kernel_totals.h"

/* Starts adding up the kernels of the GPU with that ordinal. activity_stop_totals follows a success. */
status activity_start_totals(int gpu);
void activity_stop_totals(int gpu);
/* Gives the totals so far, and fails if CUPTI has lost a record. The kernels must have finished. */
status activity_read_totals(int gpu, kernel_totals *totals);

/* From now on the recorder gets every kernel, copy and memset. A failure is noted in the profile. */
void activity_start_profile(void);
/* Hands the recorder the records so far. With `force`, those of finished work do not wait for work that is still
   running. Do not call it once a kernel has faulted. */
void activity_flush(bool force);
void activity_stop_profile(void);
