#pragma once

#include <lauxlib.h>

extern const luaL_Reg members_functions[];
