/* Copies values between Lua states, through parcels of bytes. These functions raise Lua errors.

   Each side keeps a *refs*: a table that numbers the tables and functions which the caller has *sent* to its workers.
   Whatever was sent once is referred to by number afterwards, in either direction. So sharing and cycles survive, and a
   worker that returns its copy of a table returns the caller's original. */
#pragma once

#include <lua.h>
#include <stdbool.h>

#include "core/object.h"

/* It has a handle on each object in it. */
typedef struct {
    char *bytes;
    size_t size, capacity;
    object **objects;
    size_t object_count;
} marshal_buffer;

/* Pushes a worker's proxy for the caller's table of globals that has that number. */
typedef void (*marshal_globals)(lua_State *L, lua_Integer number);

void marshal_new_refs(lua_State *L);
/* Pushes what has that number. */
void marshal_push_sent(lua_State *L, int refs, lua_Integer number);

/* Adds the value on top of the stack to a packed, and pops it. `name` is what errors call it. A worker must unpack the
   parcels that were packed with `send` in the same order, also with `send`. */
void marshal_pack(lua_State *L, int refs, const char *name, bool send, marshal_buffer *packed);
/* Pushes the next value, and moves `*at` past it. */
void marshal_unpack(lua_State *L, int refs, const char *name, marshal_globals push_globals, const char **at);
void marshal_put(lua_State *L, marshal_buffer *packed, const void *bytes, size_t size);
void marshal_free(marshal_buffer *packed);

/* On a worker's side: the variable behind a copy that has changed since it was unpacked, or NULL. */
const char *marshal_find_write(lua_State *L, int refs);
