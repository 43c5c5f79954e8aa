/* Replaces a file whole or not at all: the bytes go to a hidden draft beside it, which is then renamed. A draft that a
   killed process has left is removed when that file is next written. A failure's message is the system's reason. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/status.h"

#define DRAFT_SUFFIX ".draft"

typedef struct {
    char *target; /* with symbolic links resolved; NULL once the draft is closed */
    char *path;   /* NULL for a pipe or a device, which is written directly */
    int descriptor;
    pid_t owner; /* a forked child may write, but its draft_close removes nothing */
} draft;

/* Call draft_close afterwards, whatever the outcome. */
status draft_open(draft *self, const char *target);
status draft_write(const draft *self, const void *bytes, size_t size);
/* Renames the draft to its target, or to `other` if that is not NULL. A file that is there passes on its mode. */
status draft_commit(draft *self, const char *other);
/* Removes the draft unless it was committed. Does nothing to a zeroed or a closed one. */
void draft_close(draft *self);
