/* Paths, and whole files. */
#pragma once

#include <stddef.h>

#include "base/status.h"

/* The folder that holds lua/ and kernels/: the parent of the executable's folder. */
const char *files_root(void);
/* Where scratch files go. */
const char *files_temporary(void);
/* A copy of a user's path, with a leading ~/ replaced by the home folder. The caller frees it. */
char *files_expand(const char *path);
/* The real path of a file that need not exist yet, nor need the file that it links to. The caller frees it. */
char *files_resolve(const char *path);
/* What follows the last slash. */
const char *files_name(const char *path);
/* The file that a command's name stands for, or NULL. The caller frees it. */
char *files_find_program(const char *name);
/* The caller frees `*bytes`, which is followed by a NUL byte. */
status files_read(const char *path, char **bytes, size_t *size);
status files_write(const char *path, const void *bytes, size_t size);
/* Returns text that changes when one of a compiler's files or environment variables does. Both lists end with NULL.
   The caller frees the text. */
char *files_identify(const char *const *files, const char *const *variables);
void files_make_folders(const char *path, unsigned mode);
void files_remove_tree(const char *path);

typedef enum {
    FILES_LOCKED,
    FILES_TAKEN, /* another holds the lock, or has removed the file */
    FILES_NO_LOCKS,
} files_locking;

/* Locks the open file that `path` names, without waiting. The lock ends when the last copy of the descriptor closes. */
files_locking files_lock(int descriptor, const char *path);
