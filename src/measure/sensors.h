/* A GPU's clocks, power and throttling over a measurement. */
#pragma once

#include "measure/timer.h"

typedef struct {
    double since, busy_before;
    bool of_one_body;
    backend_readings all; /* the lowest clocks, the highest power and every throttle reason that was seen */
    bool any;
} sensors;

/* Begins anew, as the rig is about to run one body or several in turn. */
void sensors_start(sensors *self, const timer *on, bool of_one_body);
/* Adds a reading, if the device gives one. Its power counts only if it can be no other work's. */
void sensors_read(sensors *self, const timer *on);
