/* Readable names for C++ symbols. The caller frees each result that is not const. */
#pragma once

/* Skips the prefix that NVIDIA's compilers give to what is static in relocatable code. */
const char *demangle_without_prefix(const char *symbol);
/* Returns the demangled symbol, or a copy of one that is not mangled. */
char *demangle_symbol(const char *symbol);
/* Returns a kernel's name without its parameters: "_Z5triadIdEvPT_" gives "triad<double>". */
char *demangle_kernel_name(const char *symbol);
