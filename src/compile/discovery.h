/* Runs one compiler as often as it takes to find the kernels that a request means. */
#pragma once

#include "compile/compile.h"

/* Compiles with compile_tool_for(request), and replaces what `result` held. After a failure the message is complete,
   and `result->log` has the compiler's own, or is NULL. */
status discovery_compile(const compile_request *request, compile_result *result);
/* Only lists the kernels, in `result->defined`, by a quick compile. */
status discovery_list(compile_request request, compile_result *result);
/* Caches the names that compile_all_kernels has found, for the source's next variant to try. */
void discovery_remember(const compile_request *request, const compile_result *result);
