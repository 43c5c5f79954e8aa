/* The module "gpulua.process": what the command line needs from C. */
#pragma once

#include <lua.h>

int process_open(lua_State *L);
