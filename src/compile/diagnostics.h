/* Reads the errors in a log of NVRTC or nvcc, which share a front end. An error begins "FILE(LINE): error: MESSAGE",
   and ends at an empty line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *file; /* not followed by a NUL byte */
    size_t length;
    unsigned line;
} diagnostics_place;

/* It points into the log, where it begins at `place.file`. */
typedef struct {
    diagnostics_place place;
    const char *message, *end;
} diagnostic;

/* Moves on to the next error, or from a zeroed one to the first. Returns false if there is none. */
bool diagnostics_next(const char *log, diagnostic *error);
/* Whether the first line of the message has this text. */
bool diagnostics_says(diagnostic error, const char *text);
/* Whether any of its lines has this text, the quoted source included. */
bool diagnostics_mentions(diagnostic error, const char *text);
/* Moves on to the next place that instantiates the template with the error, outwards from a zeroed one. */
bool diagnostics_next_user(diagnostic error, diagnostics_place *user);
