/* What the kernel timer reads: how many kernels a device has run so far, and for how long. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t count;
    uint64_t blocks;      /* on a GPU only */
    uint64_t nanoseconds; /* during which at least one kernel ran */
} kernel_totals;
