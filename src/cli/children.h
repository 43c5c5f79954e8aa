#pragma once

#include <lauxlib.h>

extern const luaL_Reg children_functions[];
