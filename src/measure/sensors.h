/* A GPU's clocks, power and throttling over a measurement. */
#pragma once

#include "measure/timer.h"

typedef struct {
    double since, busy_before;
    bool of_one_body;
    backend_readings all; /* the lowest clocks, the highest power and every throttle reason that was seen */
    bool any;
} sensors;

/* Forgets earlier readings. `of_one_body` is false if several bodies are about to run in turn. */
void sensors_start(sensors *self, const timer *on, bool of_one_body);
/* Adds a reading, if the device gives one. Its power counts only once a single body has long kept the device busy. */
void sensors_read(sensors *self, const timer *on);
