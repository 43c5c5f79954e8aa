/* A temporary folder in which outside programs, such as compilers, do their work. */
#pragma once

#include "base/memory.h"
#include "base/status.h"

/* workshop_close follows a success. */
status workshop_open(char **folder);
/* Removes it, and gives what the programs have printed. The caller frees that. */
char *workshop_close(char *folder);

/* Frees `text`. */
status workshop_write(const char *folder, const char *name, char *text);
/* As files_read. */
status workshop_read(const char *folder, const char *name, char **bytes, size_t *size);

/* `words` ends with NULL. */
void workshop_add_words(memory_strings *command, const char *const *words);
/* Runs the command, with no shell, and frees it. STATUS_UNAVAILABLE means that it did not start, and the message is
   the system's reason. */
status workshop_run(const char *folder, memory_strings *command);

/* A word that changes when the file does, a space and the path. The caller frees it. */
char *workshop_stamp(const char *path);
