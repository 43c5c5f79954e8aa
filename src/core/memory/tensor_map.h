/* A buffer as the tensor memory accelerator (TMA) sees it, to pass to a kernel by value. It holds the buffer. */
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

/* Fails, with the reason, if the TMA cannot address the buffer at all. */
status tensor_map_check(const buffer *of);
/* Needs a buffer that passed tensor_map_check. `wanted` gives the box, the swizzle, the L2 promotion and the fill. */
status tensor_map_new(buffer *of, backend_tensor wanted, tensor_map **made);
