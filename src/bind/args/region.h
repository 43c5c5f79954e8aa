/* Calls that a profile lists, as the bindings see them. */
#pragma once

#include <lua.h>

#include "profile/recorder.h"

/* Calls `function` with the whole stack, as that call of the profile if there is one, and returns what it does. */
int region_call(lua_State *L, lua_CFunction function, const recorder_call *call);

/* A call that ends when its C function returns or raises. Unlike a caught error, that keeps the traceback. */
typedef struct {
    tree_node *entered;
    void (*finish)(void);
} region;

/* Puts an empty one on the stack, in a function that region_protect has called. */
region *region_insert(lua_State *L, int index);
int region_protect(lua_State *L, lua_CFunction function);
/* Lists it in the profile, if there is one. `call` may be NULL. */
void region_begin(region *self, const recorder_call *call);
/* Ends it early. */
void region_end(region *self);

/* gpu.region. */
int region_run(lua_State *L);
