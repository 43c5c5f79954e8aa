/* Runs nvcc, for device code or for a library. */
#pragma once

#include "compile/tools/build_dir.h"

/* `file` is the source's name, for messages. */
status nvcc_run(memory_strings *command, const build_dir *dir, const char *file);
