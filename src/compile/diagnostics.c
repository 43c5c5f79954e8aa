#include "compile/diagnostics.h"

#include <stdlib.h>
#include <string.h>

/* Returns the ) of the line's "(LINE): error" or "(LINE): catastrophic error", or NULL. */
static const char *find_heading(const char *line, size_t length)
{
    const char *found = memmem(line, length, "): error", strlen("): error"));
    return found ? found : memmem(line, length, "): catastrophic error", strlen("): catastrophic error"));
}

bool diagnostics_next(const char *log, diagnostic *error)
{
    for (const char *line = error->end ? error->end : log; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        const char *close = *line == ' ' ? NULL : find_heading(line, length); /* quoted source is indented */
        const char *open = close ? memrchr(line, '(', (size_t)(close - line)) : NULL;
        const char *message = open ? strstr(close + strlen("): "), ": ") : NULL;
        if (message) {
            const char *gap = strstr(message, "\n\n");
            *error = (diagnostic){{line, (size_t)(open - line), (unsigned)strtoul(open + 1, NULL, 10)},
                                  message + strlen(": "),
                                  gap ? gap : message + strlen(message)};
            return true;
        }
        line += length;
    }
    return false;
}

bool diagnostics_says(diagnostic error, const char *text)
{
    return memmem(error.message, strcspn(error.message, "\n"), text, strlen(text)) != NULL;
}

bool diagnostics_mentions(diagnostic error, const char *text)
{
    return memmem(error.message, (size_t)(error.end - error.message), text, strlen(text)) != NULL;
}

/* Each place ends a line: instantiation of "..." at line LINE of FILE */
bool diagnostics_next_user(diagnostic error, diagnostics_place *user)
{
    static const char lead[] = " at line ";
    for (const char *at = user->file ? user->file : error.message + strcspn(error.message, "\n");
         at < error.end && (at = memmem(at, (size_t)(error.end - at), lead, strlen(lead))); at++) {
        char *rest;
        unsigned line = (unsigned)strtoul(at + strlen(lead), &rest, 10);
        if (strncmp(rest, " of ", strlen(" of ")) == 0) {
            rest += strlen(" of ");
            *user = (diagnostics_place){rest, strcspn(rest, "\n"), line};
            return true;
        }
    }
    return false;
}
