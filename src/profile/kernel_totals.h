/* What the kernel timer reads: how many kernels a device has run so far, and for how long. */
#pragma once

#include <stdint.h>

typedef struct {
    char symbol[512];
    uint64_t nanoseconds;
    int64_t blocks, threads, registers, shared_bytes; /* threads and bytes per block, registers per thread */
} kernel_run;

typedef struct {
    uint64_t count;
    uint64_t nanoseconds; /* during which at least one kernel ran */
    kernel_run longest;   /* since the totals were last read; zeros on the host device */
} kernel_totals;
