/* What every use of the system's C++ compiler shares. */
#pragma once

#include "compile/tools/build_dir.h"

const char *cxx_program(void);
/* Adds one of the user's options, unless it is one of NVIDIA's that means nothing on a CPU. */
void cxx_add_option(memory_strings *command, const char *option);
/* Writes gpulua_unit.cpp, and stand-ins that refuse CUDA's headers. */
status cxx_write_sources(const char *source, const build_dir *dir);
/* Runs the compiler. `file` is the source's name, for messages. */
status cxx_execute(memory_strings *command, const build_dir *dir, const char *file);
