/* Which launches are to be recorded. gpulua says so in the environment, and all processes share one count. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    const char *folder, *kernel, *range; /* the last may be NULL */
    uint64_t skip, count, max_bytes;
    int stop; /* gpulua's process id, if the program is to end after the last recording */
} selection_request;

extern selection_request selection;

/* STATUS_UNAVAILABLE means that nothing is to be recorded. */
status selection_open(void);
/* Ends the selection in this process alone. */
void selection_close(void);
bool selection_is_over(void);
/* Whether this thread's launch of that kernel is selected. With `is_launch`, the kernel is listed as launched. */
bool selection_matches(const char *symbol, bool is_launch);
/* Whether this process has launched that kernel more than once. */
bool selection_is_repeated(const char *symbol);
/* Counts a selected launch. Returns the number of its recording, from 1, or 0 if it is to have none. */
uint64_t selection_take(void);
/* Counts a recording that has ended, well or not, and returns whether all have. */
bool selection_note_end(void);
