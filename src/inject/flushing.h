/* Gets CUPTI's records out of a profiled process soon after their work has ended, since a crash or a kill loses those
   that are still inside. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Starts a thread that flushes when no records have come for a moment. */
status flushing_start(void);
/* Flushes after a wait, as long as that costs the program no more than a small share of its time. In a
   process that is unlikely to reach flushing_finish, it always does. */
void flushing_after_wait(void);
/* At the process's exit, flushes all records, those of unfinished work too. Returns false if that is stuck. */
bool flushing_finish(void);
