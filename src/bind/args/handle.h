/* Lua's handles on core objects. A state has one handle per object, so handles compare equal and work as table keys. */
#pragma once

#include "bind/args/check.h"
#include "core/object.h"

/* Describes a Lua type. All but `class`, `fields` and `describe` may be left out. */
typedef struct {
    const object_class *class;
    const luaL_Reg *methods, *metamethods;
    /* The field names, ending with NULL. `field` pushes the one at position `which`, but "context" needs no code. */
    const char *const *fields;
    void (*field)(lua_State *L, object *self, int which);
    /* Pushes what tostring shows of an open or a closed object. */
    void (*describe)(lua_State *L, object *self);
    status (*close)(object *self); /* replaces object_close and object_drain */
    const char *index_hint;        /* the error for handle[1] */
    bool hot_methods; /* gives each handle its own metatable, so that finding a method calls no C function */
} handle_type;

void handle_register(lua_State *L, const handle_type *type);
/* Pushes a table of the registered types by name: each maps its methods to functions, and its fields to numbers. */
int handle_push_members(lua_State *L);

/* Returns the object of an open or a closed handle, and NULL for other values. */
object *handle_object(lua_State *L, int index);
/* Returns the object of an open handle of that class, or raises. `what` is NULL for a method's self. */
void *handle_check(lua_State *L, int index, const object_class *class, const char *what);
void *handle_check_or_nil(lua_State *L, int index, const object_class *class, const char *what);

/* Pushes this state's handle of the object, and makes one if there is none. */
void handle_push(lua_State *L, object *self);

/* Making an object takes two steps, so that the userdata exists before the resource does. handle_start pushes an empty
   handle and returns the slot for a constructor to fill. handle_finish takes the constructor's status, and raises or
   returns 1. `weight` is the bytes that the object holds outside Lua: the collector runs as if Lua had allocated
   them. */
void *handle_start(lua_State *L);
int handle_finish(lua_State *L, status outcome, size_t weight);
