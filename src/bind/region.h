/* Calls that a profile lists, as the bindings see them. */
#pragma once

#include <lua.h>

#include "profile/recorder.h"

/* For recorder_locate: the script's line in a running state. */
const tree_site *region_locate(lua_State *L);
/* Calls `function` with the whole stack, as that call of the profile if there is one, and returns what it does. */
int region_call(lua_State *L, lua_CFunction function, const recorder_call *call);
/* gpu.region. */
int region_run(lua_State *L);
