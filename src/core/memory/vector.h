/* CUDA's vector types, such as float4, as structs with the fields x, y, z and w. */
#pragma once

#include "core/memory/type.h"

/* Returns the vector type of that name, which lasts as long as the process, or NULL. */
type *vector_find(const char *name);
