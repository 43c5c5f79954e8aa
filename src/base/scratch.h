/* Temporary folders. Each is locked while it is in use, so that one left by a killed process can be told and removed.
 */
#pragma once

#include "base/status.h"

typedef struct {
    char *path;
    int lock;
} scratch;

/* Makes a folder under TMPDIR. The first call also removes abandoned ones. */
status scratch_open(scratch *self);
/* Removes the folder with all that it holds. Does nothing to a zeroed or a closed one. */
void scratch_close(scratch *self);
/* Removes this user's folders whose processes have ended. */
void scratch_remove_abandoned(void);
