/* Lanes as a list of commands, for one thread to issue to as many streams. */
#pragma once

#include "core/graph/lanes.h"

typedef struct {
    enum { SCHEDULE_WORK, SCHEDULE_SIGNAL, SCHEDULE_WAIT } kind;
    uint16_t lane;
    uint32_t fence;
    backend_work work;
} schedule_command;

/* Everything comes after what lane 0 had before, and before what it gets afterwards. */
typedef struct {
    schedule_command *commands; /* the caller frees them */
    size_t count, lanes, fences;
} schedule;

schedule schedule_of(const lanes *placed);
