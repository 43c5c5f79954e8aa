/* The spellings of GPU events. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Whether CUPTI serves it: "cuda:::..." or a bare Nsight Compute metric. */
bool names_is_gpu(const char *event);
/* Nsight Compute's name for a GPU event, which the caller frees, and the device that it names, or -1. */
status names_to_metric(const char *event, char **metric, long *device);
