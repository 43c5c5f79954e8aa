/* Chooses how a source is built: by NVRTC, which is quick, unless it needs nvcc; and as relocatable code only if it
   needs that. The compilers' own messages decide. */
#pragma once

#include "compile/compile.h"

/* Whether the request leaves the compiler open. */
bool choice_is_open(const compile_request *request);
/* Compiles as discovery_compile does. Sets `request->nvcc` if it has chosen nvcc. */
status choice_compile(compile_request *request, compile_result *result);
