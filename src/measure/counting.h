/* Counts one call of a subject, repeated for each of a session's passes. */
#pragma once

#include "counters/session.h"
#include "measure/timer.h"

/* The session then has the values, with its times and rates fitted to the body's own work. The rig is left with the
   events timer, and a clean cache in place of a cold one. */
status counting_run(timer *on, subject *counted, session *counters);
/* Whether a count takes more than one call of the body. */
bool counting_repeats(const session *counters);
/* For such a count that is no part of a measurement. The subject is new, and so is the rig, whose cache is warm. */
status counting_run_alone(timer *on, subject *counted, session *counters);
/* Before any count that is no part of a measurement: fails if another process is using the GPU. */
status counting_refuse_if_shared(context *on);
