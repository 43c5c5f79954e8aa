/* One run of nvcc, or for the host device of the C++ compiler, that builds a host function's library. */
#pragma once

#include "compile/compile.h"

/* `prelude` is the text that precedes the source. A failure leaves the compiler's messages in `result->log`. */
status library_build(const compile_request *request, const char *source, const char *prelude, compile_result *result);
/* Whether the request's options ask for relocatable device code. */
bool library_build_is_relocatable(const compile_request *request);
