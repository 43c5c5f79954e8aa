/* The memory that the program has had from the driver. */
#pragma once

#include <cuda.h>

#include "base/intervals.h"
#include "base/status.h"

typedef struct {
    interval addresses;
    const char *kind; /* "device", "pinned" or "managed" */
} allocation;

void allocations_note(CUdeviceptr address);
/* Adds all addresses that have ever been allocated. A word of data that is not among them is no pointer. */
void allocations_list_addresses(intervals *into);
/* Calls `add` for the allocation that holds the address, if there is one. In reserved virtual memory, it does so for
   each run of mapped addresses. Fails if the memory is another GPU's. */
status allocations_find(uint64_t address, status (*add)(void *data, allocation found), void *data);
