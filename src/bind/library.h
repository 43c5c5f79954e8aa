/* How a Lua state finds modules, and how gpulua's own are isolated from the script. */
#pragma once

#include <lua.h>

/* Adds the bundled folders to the search paths. gpulua's own modules go on using these paths, and the globals as they
   are now, whatever a script then assigns to `type`, `gpu` or `package.path`. */
void library_open(lua_State *L);
