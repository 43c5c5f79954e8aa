/* A temporary folder in which outside programs, such as compilers, do their work. */
#pragma once

#include "base/memory.h"
#include "base/status.h"

/* Makes the folder. After a success, the caller must pass it to build_dir_close. */
status build_dir_open(char **folder);
/* Removes the folder and frees its path. Returns what the programs have printed, which the caller frees. */
char *build_dir_close(char *folder);

/* Writes a file in the folder, and frees `text`. */
status build_dir_write(const char *folder, const char *name, char *text);
/* Reads a file in the folder, as files_read does. */
status build_dir_read(const char *folder, const char *name, char **bytes, size_t *size);

/* Runs the command, with no shell. STATUS_UNAVAILABLE means that it did not start, and the message is
   the system's reason. */
status build_dir_run(const char *folder, const memory_strings *command);

/* The environment variables that decide which headers and programs g++ uses. */
#define BUILD_DIR_GCC_VARIABLES "CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"

/* Returns text that changes when one of a compiler's files or environment variables does. Both lists end with NULL.
   The caller frees the text. */
char *build_dir_identify(const char *const *files, const char *const *variables);
