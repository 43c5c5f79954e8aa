/* The linker's part in building a host function's library. */
#pragma once

#include "compile/compile.h"
#include "compile/tools/build_dir.h"

/* Whether one of a request's options is for the linker. */
bool library_link_takes(const char *option);
/* Returns the linker's arguments for a build in that folder. */
memory_strings library_link_words(const compile_request *request, const char *folder);
/* Returns those, with the CUDA runtime at that path, as a response file. The caller frees it. */
char *library_link_for_nvcc(const compile_request *request, const char *folder, const char *runtime);
/* After a link, adds the paths of the archives and objects that it has read. */
void library_link_list_inputs(const build_dir *dir, memory_strings *paths);
