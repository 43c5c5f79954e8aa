/* Follows a source's #include lines without compiling it. A cache hit runs no compiler, and NVRTC does not tell which
   headers it read. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* A header that the compiler gets as text, in place of a file. */
typedef struct {
    const char *name, *text;
} includes_stand_in;

typedef struct {
    memory_strings paths;     /* which the caller frees */
    bool is_incomplete;       /* a macro names a header, or __has_include asks about one */
    bool has_byte_order_mark; /* one of the files begins with one */
} includes;

/* Finds every file that `source` may include, at any depth, in the folders of the -I `options`. Conditions, block
   comments and the order of the folders are ignored, so the list may be too long. `options` ends with NULL.
   `stand_ins` is NULL, or ends with a NULL name. */
includes includes_find(const char *source, const char *const *options, const includes_stand_in *stand_ins);

/* Whether a folder of the -I `options` has a file of that name, other than a program. */
bool includes_has_text_file(const char *name, const char *const *options);

/* Returns a copy of `text` without a byte-order mark, in which each #include of a file in the folders of `options`
   names that file's real path. `path` is the file that has the text, or NULL for the source. The caller frees it. */
char *includes_with_real_paths(const char *text, const char *path, const char *const *options);
