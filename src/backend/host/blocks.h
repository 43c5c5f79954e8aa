/* Runs a kernel's blocks on the CPUs. A block's threads take turns on one CPU thread, changing over at barriers. */
#pragma once

#include "backend/backend.h"

void blocks_run(const backend_launch *launch);
/* Of all kernels that have finished. */
kernel_totals blocks_totals(void);
