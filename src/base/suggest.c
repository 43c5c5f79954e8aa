#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LENGTH = 160 };

/* Edit distance that ignores case and counts two swapped neighbours as one edit. */
static size_t distance(const char *a, size_t rows, const char *b, size_t columns)
{
    size_t table[3][MAX_LENGTH + 1] = {0};
    for (size_t j = 0; j <= columns; j++)
        table[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        size_t *row = table[i % 3], *above = table[(i + 2) % 3], *before = table[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= columns; j++) {
            size_t differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = MIN(above[j - 1] + differs, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], before[j - 2] + 1);
        }
    }
    return table[rows % 3][columns];
}

void suggest_offer(suggest *search, const char *name)
{
    size_t typed = strlen(search->typed), length = strlen(name);
    if (typed > MAX_LENGTH || length > MAX_LENGTH)
        return;
    size_t edits = distance(search->typed, typed, name, length);
    int contained = MIN(typed, length) >= 3 && (strcasestr(name, search->typed) || strcasestr(search->typed, name));
    if (edits > 1 + typed / 3 && !contained)
        return;
    for (size_t i = 0; i < search->count; i++)
        if (strcmp(search->names[i], name) == 0)
            return;
    size_t place = search->count;
    for (; place > 0 && search->distances[place - 1] > edits; place--) {
        if (place < SUGGEST_MAX) {
            search->names[place] = search->names[place - 1];
            search->distances[place] = search->distances[place - 1];
        }
    }
    if (place < SUGGEST_MAX) {
        search->names[place] = name;
        search->distances[place] = edits;
        search->count = MIN(search->count + 1, SUGGEST_MAX);
    }
}

const char *suggest_text(suggest *search)
{
    size_t shown = 0, used = 0;
    while (shown < search->count && search->distances[shown] <= search->distances[0] + strlen(search->typed) / 8)
        shown++;
    search->text[0] = '\0';
    for (size_t i = 0; i < shown; i++)
        used += (size_t)snprintf(search->text + used, sizeof search->text - used, "%s'%s'%s",
                                 i == 0 ? " (did you mean " : " or ", search->names[i], i + 1 == shown ? "?)" : "");
    return search->text;
}
