/* Finds where the declarations of preprocessed C++ begin and end, from its brackets and a few keywords. */
#pragma once

#include "compile/whole/tokens.h"

typedef struct {
    const token *first, *end; /* `end` follows the last token */
    const token *parameters;  /* the ( of a function's, or NULL */
    const token *body;        /* the { of a function's, or NULL */
    bool is_member;           /* it lies in the class that an earlier declaration defines */
    bool in_namespace;
    bool is_device;    /* it has __device__, __global__, __constant__ or the like, outside a function's body */
    bool is_constexpr; /* or consteval */
    bool is_template;
    bool deduces_result; /* a function whose body gives its result's type */
} declaration;

typedef struct {
    declaration *items; /* in the order in which they begin; the caller frees it */
    size_t count;
} declarations;

/* Lists those in namespaces and classes. Lists none if the braces do not match. */
declarations declarations_find(const tokens *source);
/* Returns the first name that the declaration declares after `previous`, or NULL. `previous` may be NULL. */
const token *declarations_next_name(const declaration *self, const token *previous);
