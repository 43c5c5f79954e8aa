/* A kernel's parameters, as kernels/runtime/signature.h describes them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "runtime/elements.h"

/* Parameter codes beyond the scalars. */
enum {
    SIGNATURE_BOOL = SCALAR_COUNT,
    SIGNATURE_CHAR,
    SIGNATURE_OPAQUE,
    SIGNATURE_REFERENCE,
    SIGNATURE_CONSTANT,
    SIGNATURE_ADDRESS, /* this and the next are for members only */
    SIGNATURE_ENUM,
};
enum { SIGNATURE_MAX_PARAMS = 512, SIGNATURE_MAX_BYTES = 32764 };

/* `length` adjacent values at `offset` in a struct. A SIGNATURE_OPAQUE value is a struct, perhaps of unknown
   members. */
typedef struct signature_member {
    size_t offset, length;
    int code;
    int target;  /* what a SIGNATURE_ADDRESS points to */
    size_t size; /* of one value; 0 for void and for an incomplete type */
    size_t member_count;
    struct signature_member *members;
} signature_member;

typedef struct {
    bool pointer;
    int code; /* of the value, or of what it points to */
    size_t size;
    size_t alignment; /* of the value, or of what it points to */
    char *spelling;
    bool read_only;            /* it points to const */
    signature_member *element; /* for SIGNATURE_OPAQUE in a source: the value, or what it points to; else NULL */
    atomic_ullong accepted;    /* where core/memory/layout.c remembers a type that has matched */
} signature_param;

typedef struct {
    size_t count;
    signature_param *params;
    unsigned *offsets; /* where each argument lies in a packed block of `bytes` */
    size_t bytes;
} signature;

/* Appends a parameter, and takes over `param.spelling` and `param.element`. */
void signature_add(signature *list, signature_param param);
/* Reads the symbol of a gpulua_signature variable. */
status signature_parse(const char *mangled, signature *list);
void signature_free(signature *list);
