/* Keeps the compile cache within its size, by removing the entries that were used longest ago. Other processes may be
   using the folder: an entry is one file, and a reader has either all of it or none. */
#pragma once

#include <stdint.h>

/* Replaces the default of 1 GiB. Call it before any compile. */
void cache_limit_set(uint64_t bytes);
/* Marks an entry as used just now. */
void cache_limit_touch(const char *path);
/* Tells that an entry of that size has been added to the folder, and makes room if it is needed. */
void cache_limit_add(const char *folder, uint64_t bytes);
