/* Typed memory: an allocation, or a view of one or of a module's global. */
#pragma once

#include "core/context.h"
#include "core/type.h"

enum { BUFFER_MOST_DIMENSIONS = 8 };

typedef struct {
    int rank;
    size_t extents[BUFFER_MOST_DIMENSIONS];
} buffer_shape;

typedef struct {
    object base;
    type *type;
    buffer_shape shape;
    size_t count, bytes;
    char *address;
    char *name;          /* or NULL */
    backend_block block; /* a view copies only the kind and the node */
    object *owner;       /* whose memory it is: itself, or an object of which it has a use */
    keep *pointees;      /* the owner's: memory that pointers stored in it refer to */
    keep own_pointees;
} buffer;

typedef struct {
    type *type;
    buffer_shape shape;
    backend_memory kind;
    int numa_node;
    const char *name;
} buffer_request;

extern const object_class buffer_class;
extern const char *const buffer_memory_names[];

/* When memory runs out, this waits for queued work that may be keeping garbage, and tries again. */
status buffer_alloc(context *owner, const buffer_request *request, buffer **made);
/* The range must lie inside `whole`. */
status buffer_slice(buffer *whole, size_t offset, size_t count, buffer **made);
/* A view of memory that belongs to `owner`, a child of a context, of which the caller has a use. */
status buffer_view(object *owner, keep *pointees, void *address, const buffer_request *request, buffer **made);

/* Keeps the memory of `target` for as long as that of `self`. */
status buffer_point_to(buffer *self, buffer *target);
void buffer_forget_pointees(keep *pointees);

/* Whether kernels in `from` can use the buffer. */
bool buffer_reachable(const buffer *self, const context *from);
/* Whether it is plain host memory. */
bool buffer_on_host(const buffer *self);
