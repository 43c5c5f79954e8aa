/* The variables of a compiled image that its kernels can write. */
#pragma once

#include "base/memory.h"

/* Adds their symbols, for a cubin or a library for the host. Any other image has none that can be listed. */
void variables_list(const char *image, size_t size, memory_strings *symbols);
