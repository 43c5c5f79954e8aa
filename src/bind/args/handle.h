/* Lua's handles on core objects. A state has one handle per object, so handles compare equal and work as table keys. */
#pragma once

#include "bind/args/check.h"
#include "core/object.h"

typedef struct {
    const object_class *class;
    const luaL_Reg *methods;
    /* Field names, ending with NULL, and the function that pushes one. */
    const char *const *fields;
    void (*field)(lua_State *L, object *self, int which);
    /* Pushes what tostring shows of an open or a closed object. */
    void (*describe)(lua_State *L, object *self);
    const luaL_Reg *metamethods;   /* optional */
    status (*close)(object *self); /* optional, in place of the usual one */
    const char *index_hint;        /* optional: what to tell someone who writes handle[1] */
    bool hot_methods;              /* spend a metatable on each handle, so that finding a method calls no C function */
} handle_type;

void handle_register(lua_State *L, const handle_type *type);
/* Pushes a table of the registered types by name: each maps its methods to functions, and its fields to numbers. */
int handle_push_members(lua_State *L);

/* The object of any handle, open or closed; NULL for other values. */
object *handle_object(lua_State *L, int index);
/* The object of an open handle of that class. `what` is NULL for a method's self. */
void *handle_check(lua_State *L, int index, const object_class *class, const char *what);
void *handle_check_or_nil(lua_State *L, int index, const object_class *class, const char *what);

void handle_push(lua_State *L, object *self);

/* Making an object takes two steps, so that the userdata exists before the resource does: push an empty handle, pass
   the returned slot to a constructor, then finish with its status. `weight` is the memory, in bytes, that the
   collector should reckon with. */
void *handle_start(lua_State *L);
int handle_finish(lua_State *L, status outcome, size_t weight);
