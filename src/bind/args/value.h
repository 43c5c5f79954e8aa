/* Lua values to and from the bytes of an element or a kernel argument. */
#pragma once

#include "bind/args/handle.h"
#include "core/memory/buffer.h"

/* Where a value is, as in "values[3].position[2]". The text is built only for an error. */
typedef struct value_site {
    const struct value_site *parent; /* NULL at the root */
    const char *name;                /* NULL for a position in a list */
    lua_Integer index;               /* at the root, a kernel argument's position, or 0 */
    const char *spelling;            /* a kernel argument's type */
} value_site;

/* Its `add` is called for each buffer whose address is encoded. */
typedef struct value_visitor {
    void (*add)(lua_State *L, const value_site *site, buffer *target, struct value_visitor *self);
} value_visitor;

CHECK_RAISES void value_expected(lua_State *L, int index, const value_site *site, const char *wanted);

/* Takes a type's name or a struct's handle. value_push_type pushes the same. */
type *value_check_type(lua_State *L, int index, const char *what);
void value_push_type(lua_State *L, type *of);

/* Returns the bits of a number, or raises if it does not fit. Unless `strict`, u64 takes a negative integer as its
   bits. */
uint64_t value_scalar(lua_State *L, int index, scalar code, bool strict, const value_site *site);
/* Encodes the value into `to`, with zeros for padding and omitted fields. `visitor` may be NULL. */
void value_encode(lua_State *L, int index, type *of, char *to, const value_site *site, value_visitor *visitor);
void value_push(lua_State *L, type *of, const char *from);

/* Marks the table on top of the stack as a value of a struct. */
void value_mark_struct(lua_State *L, type *of);
/* Returns the struct that a table is marked with, or NULL. */
type *value_struct_of(lua_State *L, int index);
