/* The names of the kernels that a compiler has built, from their symbols. */
#pragma once

#include "base/memory.h"

/* Adds the kernel with that symbol, as source code would declare it: "_ZN1a4fillEPf" gives "a::fill(float*)". An
   extern "C" one has no parameters. Adds nothing for an instance of a template. The list stays sorted. */
void kernel_names_add(memory_strings *names, const char *symbol);
/* Does the same for each kernel that the PTX defines. */
void kernel_names_add_ptx(memory_strings *names, const char *ptx);
/* Returns the names that a script gives those kernels: only overloads keep their parameters. */
memory_strings kernel_names_usable(const memory_strings *defined);
/* Returns the one kernel that a name without parameters stands for, or NULL. */
const char *kernel_names_find_only(const memory_strings *defined, const char *name);
/* Returns those of `names` that differ from `name` at most in their parameters, for a message. The caller frees it. */
char *kernel_names_join(const memory_strings *names, const char *name);

/* Returns the length of a name without the parameters that it may end in. */
size_t kernel_names_base_length(const char *name);

/* Returns `name` with the namespaces that a compiler's log first gives it, if any. The caller frees it. */
char *kernel_names_in_log(const char *log, const char *name);
