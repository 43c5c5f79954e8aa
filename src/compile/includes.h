/* Follows #include lines, for a compiler that does not tell which headers it read. */
#pragma once

#include "base/memory.h"

typedef struct {
    const char *name, *text;
} includes_stand_in;

typedef struct {
    memory_strings folders;
    const includes_stand_in *stand_ins; /* headers that the compiler gets as text */
    size_t stand_in_count;
} includes_search;

/* Adds the path of every file that `text` may include, at any depth. Conditions and the order of the folders are
   ignored, so the list is rather too long; only a name that comes from a macro is missed. */
void includes_list(const includes_search *search, const char *text, memory_strings *paths);
