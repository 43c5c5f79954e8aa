/* One recording in the making: the folder NUMBER, with kernel.cubin, before, after and lastly launch.json; or else with
   a file `problem`. gpulua makes the finished recording from those. */
#pragma once

#include "record/reach.h"

typedef struct {
    char *folder, *name, *text; /* the last is that of launch.json so far */
    size_t text_size;
    FILE *description;
    reach memory;
} take;

/* Opens a stream and a staging buffer in the current context, and the file, which `take_close_memory` closes. */
status take_open_memory(reach *memory, const char *path);
void take_close_memory(reach *memory);

/* take_end follows. */
void take_begin(take *self, uint64_t number, const char *symbol);
/* These two go around the launch. The context's other work must have finished, and no more may come meanwhile. */
status take_before(take *self, const launch_copy *launch);
status take_after(take *self);
/* Says on stderr how it went. Returns whether this was the last recording. */
bool take_end(take *self, status outcome);
