/* Texture and surface objects, to pass to a kernel. Each holds its buffer, and shows what that buffer has now: by
   reading its memory where the GPU can, and else through an array (array.h). */
#pragma once

#include "core/memory/array.h"

typedef struct {
    object base;
    buffer *of;
    array_object *array; /* or NULL */
    backend_texture native;
    uint64_t handle; /* the cudaTextureObject_t or cudaSurfaceObject_t */
} texture_object;

typedef struct {
    bool surface;
    bool layered;      /* the buffer's first dimension counts layers */
    unsigned channels; /* the buffer's last dimension, or 0 if that is not one of channels */
    bool sampled;      /* the script has said how to filter or to address it, which tex1Dfetch cannot obey */
    backend_addressing addressing;
    bool interpolates, normalized, as_float;
    enum { TEXTURE_ANY_MEMORY, TEXTURE_OWN_MEMORY, TEXTURE_ARRAY } memory;
} texture_request;

typedef enum {
    TEXTURE_FETCH, /* tex1Dfetch */
    TEXTURE_1D,
    TEXTURE_2D,
    TEXTURE_3D,
    TEXTURE_1D_LAYERED,
    TEXTURE_2D_LAYERED,
    TEXTURE_CUBEMAP,
    TEXTURE_GEOMETRY_COUNT
} texture_geometry;

typedef enum { TEXTURE_FLOATS, TEXTURE_INTEGERS, TEXTURE_SURFACE, TEXTURE_RESULT_COUNT } texture_result;

/* A kind of instruction. Each object serves one kind, and any other silently reads zeros or garbage. */
typedef struct {
    texture_geometry geometry;
    texture_result result;
} texture_access;

static inline uint32_t texture_access_bit(texture_access access)
{
    return 1U << (access.geometry * TEXTURE_RESULT_COUNT + access.result);
}

extern const object_class texture_class, texture_surface_class;

static inline bool texture_is(const object *item)
{
    return item->class == &texture_class || item->class == &texture_surface_class;
}

status texture_new(context *owner, buffer *of, const texture_request *request, texture_object **made);
texture_access texture_access_of(const texture_object *self);
