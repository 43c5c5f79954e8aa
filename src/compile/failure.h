/* The messages for a compile that has failed. Each function sets one, and returns STATUS_FAILED. */
#pragma once

#include "compile/compile.h"

/* Adds the log, which may be NULL, to the tool's message. A probe of a global or a host function has one of its own. */
status failure_explain(const compile_request *request, const char *log);
/* For a name that the compiler does not know as one kernel. `defined` is what the source has, from kernel_names_add. */
status failure_unknown_kernel(const compile_request *request, const char *name, const memory_strings *defined,
                              const char *log);
