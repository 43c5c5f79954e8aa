/* Values that pass between Lua states by name, because each state must have its own: the standard libraries, gpulua, C
   modules, and the C functions and userdata in them. */
#pragma once

#include <lua.h>

/* Names all the modules of a state that has just been opened. */
void named_open(lua_State *L);
/* Pushes the table from each such value to its name, "module" or "module\0field", with newly loaded modules added. */
void named_push_all(lua_State *L);
/* Pushes this state's value of that name, loading its module if need be. */
void named_push(lua_State *L, const char *name, size_t length);
