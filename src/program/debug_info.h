/* The source lines and function names of addresses in binaries, from their DWARF and symbol tables, through elfutils.
   Only local files are read. */
#pragma once

#include "profile/tree.h"

typedef struct debug_info debug_info;

typedef struct {
    char *function; /* as its source names it, or NULL */
    char *symbol;   /* of a function that has only that; else NULL */
    char *file;     /* NULL without debug information */
    int line;
} debug_frame;

/* What an address stands for: the functions that were inlined there, innermost first, and last the real one. */
typedef struct {
    size_t count; /* at least 1 */
    debug_frame *frames;
    bool is_outdated; /* its binary has been changed or removed since it was loaded, so nothing is known */
} debug_place;

debug_info *debug_info_new(void);
/* The result lasts as long as `self`. */
const debug_place *debug_info_find(debug_info *self, const tree_binary *binary, uint64_t address);
void debug_info_free(debug_info *self);
