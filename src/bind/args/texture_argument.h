/* A texture or a surface as the argument of a kernel or a host function. */
#pragma once

#include "bind/args/value.h"

/* Returns the texture or the surface at `index`, and writes its handle to `to`. Returns NULL for any other value, and
   raises if it is one that the callee's parameter at `site` cannot take. */
object *texture_argument_check(lua_State *L, int index, const object *callee, const value_site *site, char *to);
