/* The machine code that the program has loaded. CUPTI does not say which module an image belongs to. So a module gets
   the image that was loaded while it was made, or else the one image with its kernel that no other module has. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#include "base/status.h"
#include "compile/elf_symbols.h"

void images_add(CUcontext context, uint32_t id, const char *cubin, size_t size);
void images_remove(uint32_t id);
/* Gives the module any image that this thread has loaded since the last call, which is with NULL as the load begins. */
void images_note_module(CUmodule module);
/* Finds the image of a module of the current context, which has that kernel. It lasts until the module is unloaded. */
status images_find(CUmodule module, const char *symbol, elf_symbols *found);
