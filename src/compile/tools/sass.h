/* A cubin's machine code as text, from the toolkit's disassembler. */
#pragma once

#include <stddef.h>

#include "base/status.h"

/* Disassembles the kernel with that symbol or plain name, or every kernel for NULL. The caller frees the text. */
status sass_of(const char *cubin, size_t size, const char *kernel, char **text);
