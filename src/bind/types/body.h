/* Bodies: bound launches, graphs, flows and functions, which are all called alike. */
#pragma once

#include "bind/args/handle.h"
#include "measure/subject.h"

/* What a C function keeps while the core calls its bodies. The two places are on its stack. */
typedef struct {
    lua_State *L;
    int stream, error; /* the handle of the context's default stream, and room for a body's error */
    bool raised;
} body_caller;

/* The value at a place on the stack, or an entry of the list there. */
typedef struct {
    body_caller *caller;
    int index, entry; /* the entry is 0 for the value itself */
} body_place;

void body_check(lua_State *L, int index, const char *what);
/* Pushes the two values of a caller. */
body_caller body_begin(lua_State *L, struct context *on);
/* The body there, which has been checked and may be nil. It lasts as long as `place`. `what` and `user` name the two in
   the error for a body of another context. */
scope_body body_find(body_place *place, const char *what, const char *user);
/* The same for a body and its reset, which may also be false. */
subject body_find_subject(body_place places[2], uint64_t seed, const char *user);
/* Raises a body's error as it was, or else the failure. */
void body_finish(const body_caller *caller, status outcome);
