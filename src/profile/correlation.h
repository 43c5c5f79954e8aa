/* Remembers which call each of CUPTI's correlation ids came from, in memory of a fixed size. */
#pragma once

#include "profile/recorder.h"

/* An id that `repeats` has any number of records. */
void correlation_note(uint32_t id, recorder_tag tag, bool repeats);
/* The tag has no call if the id is unknown, or was crowded out. */
recorder_tag correlation_take(uint32_t id);
