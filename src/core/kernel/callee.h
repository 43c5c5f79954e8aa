/* What kernels and host functions have in common, for code that looks at the arguments of either. */
#pragma once

#include "compile/signature.h"
#include "core/use_set.h"

typedef struct {
    const signature *params;
    const unsigned char *arguments;
    const use_set *held; /* the callee, and the objects among the arguments */
} callee_binding;

/* `callee` is a kernel or a host function. */
const signature *callee_params(const object *callee);
/* Returns false unless `item` is a bound launch or a bound call. */
bool callee_binding_of(const object *item, callee_binding *found);
