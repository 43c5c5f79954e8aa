/* The module "gpulua.process": the process, signal and file primitives of the command line. lua/stubs/process.lua
   lists its functions. */
#pragma once

#include <lua.h>

int process_open(lua_State *L);
