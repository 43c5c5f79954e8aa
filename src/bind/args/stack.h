/* Operations on the Lua stack that many bindings need. */
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

/* Pushes the module of that name, through the `require` that the state began with. */
void stack_require(lua_State *L, const char *module_name);
/* Calls a function of a Lua module with the whole stack as its arguments, and returns the number of its results. */
int stack_forward(lua_State *L, const char *module_name, const char *function);
/* Pushes the number, or nil if it is negative, which means unknown. */
void stack_push_known(lua_State *L, int64_t number);
/* Pushes a list of the strings. */
void stack_push_strings(lua_State *L, char *const *strings, size_t count);
/* Pushes a shallow copy of the table at `index`, without its metatable. */
void stack_push_copy(lua_State *L, int index);
/* Pushes a zeroed userdata whose __close is `close`, and returns its memory. `name` is that of its metatable. */
void *stack_push_closable(lua_State *L, size_t size, const char *name, lua_CFunction close);
/* Pops a value, and appends it to the list below it. */
void stack_append(lua_State *L);
/* These set a field of the table on top of the stack. A NULL string or a NaN leaves the field out. */
void stack_set_string(lua_State *L, const char *key, const char *value);
void stack_set_integer(lua_State *L, const char *key, int64_t value);
void stack_set_number(lua_State *L, const char *key, double value);
void stack_set_boolean(lua_State *L, const char *key, bool value);
