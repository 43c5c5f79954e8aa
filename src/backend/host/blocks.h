/* Runs a kernel's blocks on the CPUs. A block's threads are fibers on one CPU thread, which switch at barriers. */
#pragma once

#include "backend/backend.h"

/* CUDA's largest local memory per thread, which each fiber has for its stack. */
enum { BLOCKS_STACK_LIMIT = 512 * 1024 };

void blocks_run(const backend_launch *launch);
/* Returns the totals of all kernels so far. */
kernel_totals blocks_totals(void);
