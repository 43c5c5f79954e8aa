/* What the host and a gate share. A gate holds its stream until it is opened or its time limit passes. */
#pragma once

typedef struct {
    unsigned open; /* written by the host; the rest by the gate */
    unsigned expired;
    /* A gate sets these when it expires, so one with a time limit of 0 just reads the device's clocks. */
    double clock; /* Hz, or 0 where that cannot be seen */
    double tick;  /* the timer's step, in seconds */
    double lost;  /* the seconds of its wait in which the GPU ran another context */
} gate_signals;
