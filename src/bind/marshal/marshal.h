/* Copies values between Lua states, through buffers of bytes. These functions raise Lua errors.

   Each side has a reference table, whose stack position is `refs`. It numbers the tables and functions that the caller
   of parallel_for has sent to its workers. A value that was sent once is referred to by number afterwards, in either
   direction. So sharing and cycles survive, and a worker that returns its copy of a table returns the original. */
#pragma once

#include <lua.h>
#include <stdbool.h>

#include "core/object.h"

/* Packed values. The buffer holds a handle on each object in them, until marshal_free. */
typedef struct {
    char *bytes;
    size_t size, capacity;
    object **objects;
    size_t object_count;
} marshal_buffer;

/* Pushes a worker's proxy for the caller's table of globals that has that number. */
typedef void (*marshal_globals)(lua_State *L, lua_Integer number);

/* Pushes an empty reference table. */
void marshal_new_refs(lua_State *L);
/* Pushes the sent value that has that number. */
void marshal_push_sent(lua_State *L, int refs, lua_Integer number);

/* Pops a value and appends it to the buffer. `name` is what errors call it. `send` is true from the caller to the
   workers, which must unpack such values in the order of packing. */
void marshal_pack(lua_State *L, int refs, const char *name, bool send, marshal_buffer *packed);
/* Pushes the value at `*at`, and moves `*at` past it. `push_globals` is NULL unless the value was packed with
   `send`. */
void marshal_unpack(lua_State *L, int refs, const char *name, marshal_globals push_globals, const char **at);
/* Appends raw bytes. */
void marshal_put(lua_State *L, marshal_buffer *packed, const void *bytes, size_t size);
void marshal_free(marshal_buffer *packed);

/* In a worker, returns the name of a variable whose copy has changed since it was unpacked, or NULL. */
const char *marshal_find_write(lua_State *L, int refs);
