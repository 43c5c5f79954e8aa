/* Finds the known names nearest to a mistyped one. Offered names must outlive the search. */
#pragma once

#include <stddef.h>

enum { SUGGEST_MAX = 3 };

typedef struct {
    const char *typed;
    size_t count;
    const char *names[SUGGEST_MAX];
    size_t distances[SUGGEST_MAX];
    char text[640];
} suggest;

void suggest_offer(suggest *search, const char *name);
/* " (did you mean 'a' or 'b'?)", or "" when nothing offered is close. */
const char *suggest_text(suggest *search);
