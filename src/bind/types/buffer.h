/* What the files that hold a buffer's methods share. */
#pragma once

#include "bind/args/value.h"

/* Copies elements from the device into a userdata, which it pushes, and returns its memory. */
const char *bind_read_elements(lua_State *L, buffer *self, size_t offset, size_t count, stream *on);
/* Encodes the list at `index` into a userdata, which it pushes, and returns its memory. `visitor` may be NULL. */
char *bind_encode_list(lua_State *L, int index, type *of, const value_site *site, value_visitor *visitor);
/* Pushes and returns a shape as text, such as "[4][8]". */
const char *bind_push_shape(lua_State *L, const buffer_shape *shape);
/* Returns argument 2, which must be a buffer with the element type of `self`. */
buffer *bind_check_same_type(lua_State *L, const buffer *self, const char *what);

int bind_buffer_equals(lua_State *L); /* compare.c */
int bind_buffer_check(lua_State *L);
int bind_buffer_random(lua_State *L);     /* random.c */
int bind_buffer_tensor_map(lua_State *L); /* tensor_map.c */

extern const luaL_Reg bind_buffer_natives[]; /* buffer_natives.c */
