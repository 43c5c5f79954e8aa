/* Takes the place of profile/trace.c in the injection library. Lines are known only after the run, so events are kept
   in a file of their own, and gpulua makes the trace from that. */
#pragma once

/* From now on the recorder's events are kept. */
void event_log_start(void);
