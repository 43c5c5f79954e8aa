/* Bodies: bound launches and calls, graphs, flows and functions, which are all called alike. */
#pragma once

#include "bind/args/handle.h"
#include "measure/subject.h"

/* The state of a C function while the core calls its bodies. */
typedef struct {
    lua_State *L;
    int stream, error; /* stack positions of the default stream's handle, and of a body's error */
    bool raised;
} body_caller;

/* Where a body is: at a stack index, or in the list at that index. */
typedef struct {
    body_caller *caller;
    int index, entry; /* the entry is 0 for the value itself */
} body_place;

void body_check(lua_State *L, int index, const char *what);
/* Pushes the default stream's handle and a slot for an error, and returns the caller that uses them. */
body_caller body_begin(lua_State *L, struct context *on);
/* Returns the body at `place`, which is nil or has passed body_check. The result is valid as long as `place` is. A body
   of another context raises "`what` belongs to another context than the `user`". */
scope_body body_find(body_place *place, const char *what, const char *user);
/* Does the same for a body and its reset, which may also be false. */
subject body_find_subject(body_place places[2], uint64_t seed, const char *user);
/* Raises the error of a body unchanged, if one raised. Otherwise raises if `outcome` is a failure. */
void body_finish(const body_caller *caller, status outcome);
