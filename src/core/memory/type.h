/* Element types: scalars and pointers, which are static, and structs with C layout. All are immutable. */
#pragma once

#include "compile/signature.h"
#include "core/object.h"

typedef enum { TYPE_SCALAR, TYPE_POINTER, TYPE_STRUCT } type_kind;

enum { TYPE_MAX_BYTES = 1 << 20, TYPE_MAX_FIELDS = 1024, TYPE_MAX_DEPTH = 16 };
enum { TYPE_MAX_ALIGNMENT = 256 }; /* the alignment of a new buffer */

typedef struct type type;

typedef struct {
    const char *name;
    type *type;
    size_t length; /* of an array; 0 for a single value */
    size_t offset;
    size_t alignment; /* its alignas, or 0 */
    bool placed;      /* the offset was given, and not worked out */
} type_field;

typedef struct {
    const type_field *fields;
    size_t count;
    size_t alignment, size; /* 0 for what the fields need */
    const char *vector;     /* the name of a vector type, or NULL */
} type_request;

struct type {
    object base; /* structs only */
    type_kind kind;
    int code; /* the scalar, or what a pointer points to: a scalar or SIGNATURE_OPAQUE */
    const char *name;
    size_t size, alignment;
    size_t field_count;
    type_field *fields;
    int depth;
    bool is_vector;
    unsigned long long serial; /* never 0, and never reused, as an address may be */
};

extern const object_class type_class;

/* Finds a type by a name such as "f32", "f32*", "void*" or "float4". Such types last as long as the process. */
status type_find(const char *name, type **found);
type *type_of_scalar(scalar code);
/* Copies the fields and works out their offsets. The caller gets a handle. */
status type_new_struct(const type_request *request, type **made);
void type_ref(type *self);
void type_unref(type *self);
/* Structs are the same when their sizes and their fields are, offsets included. Their alignments may differ. */
bool type_same(const type *a, const type *b);

/* Adjacent scalars or pointers of one type, from the byte `start` to before `end`. */
typedef struct {
    const type *leaf; /* NULL for padding */
    size_t start, end;
} type_run;

/* Returns the run that holds the byte at `offset`. If `self` is no struct the run has no end, as in an array. */
type_run type_run_at(const type *self, size_t offset);

/* Calls `visit` for every run of `length` adjacent scalars or pointers in a value at `offset`. Padding is left out. */
typedef status type_visitor(const type *leaf, size_t offset, size_t length, void *data);
status type_visit(const type *self, size_t offset, type_visitor *visit, void *data);
