/* Gets CUPTI's records out of a profiled process soon after their work has ended, since a crash or a kill loses those
   that are still inside. */
#pragma once

/* Starts a thread that flushes when no records have come for a moment. */
void flushing_start(void);
/* Flushes after a wait, as long as that costs the program no more than a small share of its time. */
void flushing_after_wait(void);
/* Flushes for the last time. */
void flushing_finish(void);
