/* A temporary folder in which outside programs, such as compilers, do their work. */
#pragma once

#include "base/memory.h"
#include "base/status.h"

/* scratch_dir_close follows a success. */
status scratch_dir_open(char **folder);
/* Removes it, and gives what the programs have printed. The caller frees that. */
char *scratch_dir_close(char *folder);

/* Frees `text`. */
status scratch_dir_write(const char *folder, const char *name, char *text);
/* As files_read. */
status scratch_dir_read(const char *folder, const char *name, char **bytes, size_t *size);

/* `words` ends with NULL. */
void scratch_dir_add_words(memory_strings *command, const char *const *words);
/* Runs the command, with no shell, and frees it. STATUS_UNAVAILABLE means that it did not start, and the message is
   the system's reason. */
status scratch_dir_run(const char *folder, memory_strings *command);

/* The environment variables that decide which headers and programs g++ uses. */
#define SCRATCH_DIR_GCC_VARIABLES "CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"

/* Text that changes when one of a compiler's files or environment variables does. Both lists end with NULL. The caller
   frees it. */
char *scratch_dir_identify(const char *const *files, const char *const *variables);
