/* Regions: calls from Lua that a profile lists, and that must end even when they raise an error. */
#pragma once

#include <lua.h>

#include "profile/recorder.h"

/* Calls `function` with the whole stack, and returns the number of its results. A running profile lists it as `call`,
   unless that is NULL. An error is caught and raised again, so the function's to-be-closed values are always closed. */
int region_call(lua_State *L, lua_CFunction function, const recorder_call *call);

/* A to-be-closed value that ends a listed call when its C function returns or raises. Unlike region_call it catches no
   error, so the traceback stays whole. */
typedef struct {
    tree_node *entered;
    void (*finish)(void); /* called at the end, if set */
} region;

/* Calls a function that has to-be-closed values, such as a region. In a coroutine it goes through region_call, because
   a coroutine that dies of an error closes nothing. */
int region_protect(lua_State *L, lua_CFunction function);
/* Inserts a region that has not begun at that stack index. */
region *region_insert(lua_State *L, int index);
/* Enters `call` in the running profile. Does nothing without a profile, or for a NULL call. */
void region_begin(region *self, const recorder_call *call);
/* Ends the region before it is closed. */
void region_end(region *self);

/* gpu.region. */
int region_run(lua_State *L);
