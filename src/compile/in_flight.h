/* The builds that this process has under way. The points of a sweep often share one, and `prepare` asks for them at
   once; all but the first can then wait and take it from the cache. */
#pragma once

#include <stdbool.h>

#include "base/hash.h"

typedef struct in_flight {
    struct in_flight *next;
    hash key;
} in_flight;

/* Returns true if no build has that key; in_flight_end must then follow. Otherwise waits for that build to end. */
bool in_flight_begin(in_flight *self, hash key);
void in_flight_end(in_flight *self);
