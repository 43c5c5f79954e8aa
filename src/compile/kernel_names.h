/* The names of the kernels that a compiler has built, from their symbols. */
#pragma once

#include "base/memory.h"

/* Adds the name by which source code reaches the kernel with that symbol: "_ZN1a4fillEPf" gives "a::fill". Adds
   nothing for an instance of a template. The list stays sorted. */
void kernel_names_add(memory_strings *names, const char *symbol);
/* Does the same for each kernel that the PTX defines. */
void kernel_names_add_ptx(memory_strings *names, const char *ptx);
/* Removes the names that are listed more than once, since no name reaches an overloaded kernel. */
void kernel_names_drop_overloads(memory_strings *names);

/* Returns `name` with the namespaces that a compiler's log first gives it, if any. The caller frees it. */
char *kernel_names_in_log(const char *log, const char *name);
