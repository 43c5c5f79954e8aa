/* Finds out whether a body's time depends on what its earlier calls have left in its buffers. */
#pragma once

#include "measure/timer.h"

typedef struct {
    double median; /* of samples that were not restored */
    bool alone;    /* no other body has run, so the first call had the data as it was given */
    bool singly;   /* each sample was one call, not a batch */
    bool even;     /* the samples were all alike */
} restoring_evidence;

typedef struct {
    bool needed;
    double given_seconds, changed_seconds; /* if so, a call's time on the data that it was given and on later data */
} restoring_verdict;

/* Returns the smallest difference from `seconds` that counts as one. */
double restoring_tolerance(const timer *on, double seconds);
/* Fails if there was no room for a whole copy of the inputs. */
status restoring_check_room(const timer *on);
/* Decides whether a watched subject needs restoring. Any calls that this makes leave its buffers as they were. */
status restoring_judge(timer *on, subject *judged, restoring_evidence evidence, restoring_verdict *verdict);
