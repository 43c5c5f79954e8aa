/* Loads a shared library that was compiled into memory. */
#pragma once

#include <stddef.h>

#include "base/status.h"

/* Gives a handle for dlsym and dlclose. Each load has globals of its own, even of the same image. */
status shared_library_open(const void *image, size_t size, void **handle);
/* Loads a file that such a library is linked with, until the process ends. Fails if the library would get other code in
   its place: an older version, or another file with its soname. Ignores a file that cannot be loaded alone. */
status shared_library_require(const char *path);
/* Unloads one, and keeps later libraries from getting its addresses. CUDA's runtime goes on finding an unloaded
   library's kernels by their addresses, and would launch one of those, or crash, in place of a new library's. */
void shared_library_retire(void *handle);
