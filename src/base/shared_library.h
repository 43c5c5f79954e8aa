/* Loads a shared library that was compiled into memory. */
#pragma once

#include <stddef.h>

#include "base/status.h"

/* Gives a handle for dlsym and dlclose. Each load has globals of its own, even of the same image. */
status shared_library_open(const void *image, size_t size, void **handle);
