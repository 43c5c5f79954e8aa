/* CUPTI's activity records, which it traces in every context. They serve the kernel timer and profiles. */
#pragma once

#include <stdbool.h>

#include "base/status.h"
#include "profile/kernel_log.h"
#include "profile/kernel_totals.h"
#include "profile/recorder.h"

/* Starts adding up the kernels of the GPU with that ordinal. activity_stop_totals follows a success. */
status activity_start_totals(int gpu);
void activity_stop_totals(int gpu);
/* Returns how many totals and profiles keep kernels traced. */
int activity_users(void);
/* Gives the totals so far, and fails if CUPTI has lost a record. The kernels must have finished. */
status activity_read_totals(int gpu, kernel_totals *totals);
/* From now on, each kernel that is added to the totals is added to `into` too, unless that is NULL. */
void activity_log_kernels(int gpu, kernel_log *into);

/* From now on the recorder gets every kernel, copy and memset. A failure is noted in the profile. */
void activity_start_profile(void);
/* The same for good in another program, after driver_calls_subscribe. `observe` gets each piece of work too. */
status activity_start_program(void (*observe)(const recorder_work *work));
/* Hands the recorder the records so far. With `force`, those of finished work do not wait for work that is still
   running. Do not call it once a kernel has faulted. */
void activity_flush(bool force);
void activity_stop_profile(void);

/* Stops a profile's tracing, and then calls `restart`, which may detach CUPTI, unless that is NULL. Fails if the kernel
   timer is in use. activity_resume must follow, after a failure too. */
status activity_pause(status (*restart)(void));
void activity_resume(void);

typedef struct {
    int64_t buffers_read, kernels;
} activity_counts;

activity_counts activity_get_counts(void);
