/* Reading Lua arguments. Every failure raises an error that names the argument, at the script's own line. */
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

#if LUA_VERSION_NUM != 504
#error "gpulua needs Lua 5.4"
#endif

#define CHECK_RAISES RARE __attribute__((cold)) _Noreturn

/* Returns whether a chunk's source name is that of one of gpulua's own Lua modules. */
bool check_is_own(const char *source);
/* Finds the innermost frame from `level` on that is not gpulua's own, and fills in its source and line. */
bool check_find_script(lua_State *L, int level, lua_Debug *frame);
/* Raises an error, prefixed with the script's file and line. The format is lua_pushfstring's: %s, %d, %I and %f. */
CHECK_RAISES void check_fail(lua_State *L, const char *format, ...);
/* Raises "`what` must be `wanted`, got <the value at `index`>". */
CHECK_RAISES void check_expected(lua_State *L, int index, const char *what, const char *wanted);
/* Pushes and returns a short description of a value. */
const char *check_describe(lua_State *L, int index);

static inline void check_status(lua_State *L, status outcome)
{
    if (outcome != STATUS_OK)
        check_fail(L, "%s", status_message());
}

/* These return the argument at `index`, or raise an error that calls it `what`. Those that end in _or return
   `otherwise` for nil. An integer may be a float with a whole value, but not a string. */
lua_Integer check_integer(lua_State *L, int index, const char *what, lua_Integer min, lua_Integer max);
lua_Integer check_integer_or(lua_State *L, int index, const char *what, lua_Integer min, lua_Integer max,
                             lua_Integer otherwise);
/* Takes a finite number above 0. */
double check_positive_or(lua_State *L, int index, const char *what, double otherwise);
/* Takes a string without NUL bytes. */
const char *check_string(lua_State *L, int index, const char *what);
const char *check_string_or(lua_State *L, int index, const char *what, const char *otherwise);
void check_callable(lua_State *L, int index, const char *what);
/* Takes true, false, or nil for false. */
bool check_boolean(lua_State *L, int index, const char *what);
/* Returns the position of a string among `choices`, which end with NULL. */
int check_choice(lua_State *L, int index, const char *what, const char *const *choices);
int check_choice_or(lua_State *L, int index, const char *what, const char *const *choices, int otherwise);
/* Returns the length of a table that has the keys 1 to n and no others. */
size_t check_list(lua_State *L, int index, const char *what, size_t max);
/* Returns a list's strings as a NULL-terminated array, which it pushes as a userdata. The array is valid while that
   userdata and the list are on the stack. */
const char **check_strings(lua_State *L, int index, const char *what, size_t max);

/* Raises if the value at `index` is a table. A function without options calls this, so that none is silently
   ignored. */
void check_no_options(lua_State *L, int index, const char *function);
/* Pushes the value of each of `keys` (which end with NULL) in the table at `index`, which may be nil, and returns the
   stack position of the first. An unknown key is an error. */
int check_options(lua_State *L, int index, const char *const *keys);
