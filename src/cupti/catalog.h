/* A filter and a callback, for listing the counters that exist. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *pattern; /* a part of a name, in any case, with * and ? as wildcards */
    void (*add)(void *data, const char *name, const char *description, const char *unit);
    void *data;
} catalog;

static inline bool catalog_matches(const char *pattern, const char *name)
{
    char anywhere[512];
    return snprintf(anywhere, sizeof anywhere, "*%s*", pattern) < (int)sizeof anywhere &&
           fnmatch(anywhere, name, FNM_CASEFOLD) == 0;
}
