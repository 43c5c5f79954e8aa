/* Turns a request's options into nvcc's. They may be spelled for NVRTC, since a script need not know which compiler
   will build its file. */
#pragma once

#include "compile/compile.h"

/* Adds the options for nvcc's own command line. */
void nvcc_options_add(memory_strings *command, const compile_request *request);
/* Returns a response file for the host's preprocessor, which has the others. The caller frees it. */
char *nvcc_options_for_preprocessor(const compile_request *request, const char *source, const char *folder);
