/* Turns lanes into a list of commands, which one thread issues to one stream per lane. */
#pragma once

#include "core/graph/lanes.h"

typedef struct {
    enum { SCHEDULE_WORK, SCHEDULE_SIGNAL, SCHEDULE_WAIT } kind;
    uint16_t lane;
    uint32_t fence;
    backend_work work;
} schedule_command;

/* All commands run after the earlier work of lane 0's stream, and before its later work. */
typedef struct {
    schedule_command *commands; /* the caller frees them */
    size_t count, lanes, fences;
} schedule;

schedule schedule_of(const lanes *placed);
