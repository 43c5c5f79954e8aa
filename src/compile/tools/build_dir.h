/* A temporary folder in which outside programs, such as compilers, do their work. */
#pragma once

#include "base/memory.h"
#include "base/scratch.h"

typedef struct {
    scratch folder;
    int log; /* in memory, so that a program can tell of a full disk */
} build_dir;

/* After a success, the caller must call build_dir_close. */
status build_dir_open(build_dir *dir);
/* Returns what the programs have printed since this was last called. The caller frees it. */
char *build_dir_take_log(const build_dir *dir);
/* Removes the folder, and returns the log as build_dir_take_log does. */
char *build_dir_close(build_dir *dir);

/* Writes a file in the folder, and frees `text`. */
status build_dir_write(const build_dir *dir, const char *name, char *text);
/* Reads a file in the folder, as files_read does. */
status build_dir_read(const build_dir *dir, const char *name, char **bytes, size_t *size);

/* Runs the command, with no shell. STATUS_UNAVAILABLE means that it did not start, and the message is
   the system's reason. */
status build_dir_run(const build_dir *dir, const memory_strings *command);

/* The environment variables that decide which headers and programs g++ uses. */
#define BUILD_DIR_GCC_VARIABLES "CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH"
