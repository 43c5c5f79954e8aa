/* The parent's and the child's ends of a supervised run, as functions for gpulua.runner. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg supervisor_functions[];
