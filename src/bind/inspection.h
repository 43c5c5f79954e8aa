/* What measure/inspection.h found, as fields of the table on top of the stack. The annotations of gpulua.native have
   their types. */
#pragma once

#include <lua.h>

#include "measure/inspection.h"

/* Sets `launches` and `is_regular`, and adds to `cubins` and `has_graph`. */
void bind_set_launches(lua_State *L, const inspection *found);
/* Sets `samples` and `metrics`, and likewise adds to the last two. */
void bind_set_instructions(lua_State *L, const instructions *sampled);
/* Sets the `counters` of each entry of `launches` that was counted. */
void bind_set_launch_counts(lua_State *L, const inspection *found, const memory_strings *names);
