/* Builds a shared library around one host function: with nvcc for a GPU, and with the system's C++ compiler for the
   host device. The library's interface is in kernels/runtime/host_function_abi.h, and its one signature has the
   function's result before its parameters. */
#pragma once

#include "compile/compile.h"

extern const compile_tool library_with_nvcc, library_with_cxx;

/* Returns the text that those tools compile, as probes_source does for kernels. The caller frees it. */
char *library_source(const compile_request *request, bool deep);
/* Returns the path of the library file that one of a request's options links, or NULL. */
const char *library_linked_file(const char *option);
/* Fails for a name that the compiler does not know as one function. `error` is the compiler's own message. */
status library_fail_unknown(const compile_request *request, const char *error);
