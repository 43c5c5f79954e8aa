/* A buffer as the tensor memory accelerator sees it, to pass to a kernel by value. It keeps the buffer's memory. */
#pragma once

#include "core/memory/buffer.h"

enum { TENSOR_MAP_MAX_BOX = 256 };

typedef struct {
    object base;
    buffer *of;
    backend_tensor tensor;
    unsigned char encoded[BACKEND_TENSOR_MAP_BYTES];
} tensor_map;

extern const object_class tensor_map_class;

/* Whether the accelerator can follow the buffer at all. */
status tensor_map_check(const buffer *of);
/* For a buffer that has passed the check. `wanted` gives the box, the swizzle, the promotion and the fill. */
status tensor_map_new(buffer *of, backend_tensor wanted, tensor_map **made);
