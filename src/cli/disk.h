/* What the command line needs of files and terminals, and Lua's io library lacks. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg disk_functions[];
