/* Compiled modules as a Lua type, and the compiler as the Lua half calls it. */
#pragma once

#include "bind/args/handle.h"

extern const handle_type bind_module;
/* The functions of gpulua.native that compile, load and disassemble. */
extern const luaL_Reg bind_module_natives[];

/* Pushes the disassembly of a cubin, or of one symbol in it. Raises for a NULL cubin. */
int bind_push_sass(lua_State *L, const char *cubin, size_t size, const char *symbol);
