/* Remembers which call each of CUPTI's correlation ids came from, until its records have come. */
#pragma once

#include "profile/recorder.h"

/* Empties the table. Call it before the others. Once it has `max_size` ids, a new one replaces an old one. */
void correlation_reset(size_t max_size);
void correlation_note(uint32_t id, recorder_tag tag, uint32_t records);
/* Returns the tag for one activity record. It has no call if the id is unknown. */
recorder_tag correlation_take(uint32_t id);
