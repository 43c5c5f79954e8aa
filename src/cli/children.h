/* Forks processes that run side by side, and reads the pipe through which each writes to this one. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg children_functions[];
