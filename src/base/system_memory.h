/* How much memory the operating system would let this process touch. */
#pragma once

#include <stddef.h>

/* What can be had without swapping, or SIZE_MAX where that is not known. */
size_t system_memory_available(void);
/* The lowest limit of the process's control groups, as a container or a Slurm job sets it, or SIZE_MAX. */
size_t system_memory_limit(void);
