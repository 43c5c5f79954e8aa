/* Compiled modules as a Lua type, and the compiler as the Lua half calls it. */
#pragma once

#include "bind/args/handle.h"
#include "compile/compile.h"

extern const handle_type bind_module;
/* The functions of gpulua.native that compile, load and disassemble. */
extern const luaL_Reg bind_module_natives[];

/* Reads a gpulua.CompileRequest, from gpulua.api.code.request. The strings that it points to stay on the stack. */
compile_request bind_check_request(lua_State *L, int index);

/* Pushes the disassembly of a cubin, or of one symbol in it. Raises for a NULL cubin. */
int bind_push_sass(lua_State *L, const char *cubin, size_t size, const char *symbol);
