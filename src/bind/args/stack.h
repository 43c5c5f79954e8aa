/* Building what a binding returns to Lua. */
#pragma once

#include <lua.h>
#include <stdint.h>

/* Calls a function of a Lua module, which is loaded on first use, with the whole stack as its arguments. Returns the
   number of its results. */
int stack_forward(lua_State *L, const char *module_name, const char *function);
/* Pushes the number, or nil if it is negative, which means unknown. */
void stack_push_known(lua_State *L, int64_t number);
/* These set a field of the table on top of the stack. A NULL string leaves the field out. */
void stack_set_string(lua_State *L, const char *key, const char *value);
void stack_set_integer(lua_State *L, const char *key, int64_t value);
