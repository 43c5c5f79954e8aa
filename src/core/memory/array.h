/* A CUDA array that stands for a buffer, for the textures and surfaces that cannot use the buffer's own memory. Either
   of the two may be the newer. Before work uses the older one, the newer is copied over it, so a script never sees a
   difference, and work that uses only one of them copies nothing. All textures and surfaces of one image share an
   array. core/graph/array_observer.h finds what each piece of work uses. */
#pragma once

#include "core/memory/buffer.h"

typedef struct array_object {
    object base;
    buffer *of;
    backend_image image;
    void *native;
    /* Guarded by array.c's lock. */
    enum { ARRAY_OLDER, ARRAY_SAME, ARRAY_NEWER } state;
    unsigned direct, other; /* how the work at hand uses the array itself, and its buffer's memory in any other way */
    LIST_ENTRY(array_object) listed;
} array_object;

/* Memory that some work uses. */
typedef struct {
    interval addresses;
    const object *owner;         /* if not NULL, all of this object's memory instead */
    const array_object *through; /* NULL if it uses the memory itself */
    bool writes;
    bool if_exposed; /* it reaches only an allocation whose address other code knows, but then all of that */
} array_access;

/* Gives a use of the image's array, which is made if there is none. The caller has a use of the buffer. */
status array_find(buffer *of, const backend_image *image, array_object **found);
bool array_exists(const buffer *of, const backend_image *image);
bool array_any(void);
/* Whether other code knows the address of any array's buffer. */
bool array_any_exposed(void);

/* Makes the copies that must come before some work, and notes what it will write. Work with `several_steps` is refused
   if a copy may be needed between them. Not in a capture. */
status array_prepare(const array_access *accesses, size_t count, bool several_steps);
/* Brings the context's arrays up to date now, so that the copies are not timed with the next work. */
status array_refresh(const context *owner);
