/* Host memory, optionally bound to a NUMA node. Both back ends build on it. */
#pragma once

#include "backend/backend.h"

size_t pages_physical_bytes(void);
/* Fails unless that much more can be written. The kernel would grant it, and then kill the process. */
status pages_check_room(size_t bytes);
status pages_alloc(backend_block *block);
void pages_free(const backend_block *block);
/* Whether `bytes` more would take more than half of the machine's memory. The kernel overcommits, so no allocation
   would fail in time to prompt the release of garbage. */
bool pages_scarce(size_t bytes);
size_t pages_free_bytes(void);
