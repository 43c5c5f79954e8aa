/* Checks the arguments of a kernel or a host function against its signature, and packs them. */
#pragma once

#include "bind/args/value.h"
#include "compile/signature.h"

enum { ARGUMENTS_MAX_USED = 1024 };

/* It lives on the C stack and is not zeroed, which would cost more than a launch. */
typedef struct {
    value_visitor visitor;
    bool for_host_code; /* the caller sets this; host code can also use pageable memory */
    size_t used_count;
    object *used[ARGUMENTS_MAX_USED]; /* the callee, then the buffers and other objects among the arguments */
    _Alignas(uint64_t) unsigned char bytes[SIGNATURE_MAX_BYTES];
} arguments;

/* Reads the values at stack positions `first` to `last`. */
void arguments_check(lua_State *L, int first, int last, object *callee, const char *name, const signature *params,
                     arguments *self);
/* Reads a list with a value for each parameter, where a string of the parameter's size stands for its bytes. */
void arguments_check_list(lua_State *L, int list, object *callee, const char *name, const signature *params,
                          arguments *self);
/* Pushes and returns a text such as "scale(float*, int)". */
const char *arguments_push_signature(lua_State *L, const char *name, const signature *params);
