/* Turns a request's options into nvcc's. They may be spelled for NVRTC, since a script need not know which compiler
   will build its file. */
#pragma once

#include <stdio.h>

#include "compile/compile.h"

/* Whether an option is an -I, -D or -U. Those go to the host's preprocessor in a response file. */
bool nvcc_options_is_for_preprocessor(const char *option);
/* Adds the options for nvcc's own command line. */
void nvcc_options_add(memory_strings *command, const char *const *options);
/* Writes the others to a response file. */
void nvcc_options_put_users(FILE *out, const compile_request *request);
/* Returns a response file for the host's preprocessor, with those and gpulua's own. The caller frees it. */
char *nvcc_options_for_preprocessor(const compile_request *request, const char *source, const char *folder);
