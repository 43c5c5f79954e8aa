/* Records of the headers that a compile read, by which the cache tells whether its result still holds. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/memory.h"
#include "compile/tools/build_dir.h"

/* The file in a build folder to which `gcc -MD -MT unit -MF` writes the headers that it read. */
#define HEADERS_RULE "gpulua_unit.d"

/* Adds a path to a list, or frees it if the list has it. Returns whether it was new. */
bool headers_add(memory_strings *paths, char *path);
/* Adds the paths in that file, less those inside the build folder. */
status headers_read_rule(const build_dir *dir, memory_strings *paths);
/* Replaces each path with a record of its file. With `cpath`, also records the places in CPATH and CPLUS_INCLUDE_PATH
   where a new file would be found instead. Returns false if a file has changed since `started`, on CLOCK_REALTIME: the
   compiler may then have read either version. */
bool headers_record(memory_strings *headers, bool cpath, struct timespec started);
/* Whether every recorded file has the same contents, and every absent one is still absent. */
bool headers_unchanged(const memory_strings *records);
