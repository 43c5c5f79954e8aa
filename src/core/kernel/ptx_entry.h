/* What a kernel's PTX says that the driver does not: the block that it requires, and how it uses textures. */
#pragma once

#include "core/memory/texture.h"

/* Starts as zeros. */
typedef struct {
    backend_required_block required;
    /* By parameter, the texture_access_bit of each instruction that takes it as a texture or a surface. It misses those
       that get it by way of a call or a variable. NULL if there are none. */
    uint32_t *texture_uses;
} ptx_entry;

/* Returns false if the PTX does not define that kernel. */
bool ptx_entry_read(const char *ptx, const char *symbol, ptx_entry *found);
void ptx_entry_free(ptx_entry *self);
