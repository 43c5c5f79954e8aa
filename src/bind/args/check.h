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

/* Whether a chunk is one of gpulua's own modules. */
bool check_is_own(const char *source);
/* Finds the innermost frame from `level` on that is not gpulua's own, and fills in its source and line. */
bool check_find_script(lua_State *L, int level, lua_Debug *frame);
/* The format is lua_pushfstring's: %s, %d, %I and %f. */
CHECK_RAISES void check_fail(lua_State *L, const char *format, ...);
/* "`what` must be `wanted`, got <the value>". */
CHECK_RAISES void check_expected(lua_State *L, int index, const char *what, const char *wanted);
/* Pushes and returns a short description of a value. */
const char *check_describe(lua_State *L, int index);

static inline void check_status(lua_State *L, status outcome)
{
    if (outcome != STATUS_OK)
        check_fail(L, "%s", status_message());
}

/* Any number with an integral value. Strings are not converted. */
lua_Integer check_integer(lua_State *L, int index, const char *what, lua_Integer min, lua_Integer max);
lua_Integer check_integer_or(lua_State *L, int index, const char *what, lua_Integer min, lua_Integer max,
                             lua_Integer otherwise);
/* A finite number above 0, or `otherwise` for nil. */
double check_positive_or(lua_State *L, int index, const char *what, double otherwise);
/* A string without NUL bytes. */
const char *check_string(lua_State *L, int index, const char *what);
const char *check_string_or(lua_State *L, int index, const char *what, const char *otherwise);
void check_callable(lua_State *L, int index, const char *what);
bool check_boolean(lua_State *L, int index, const char *what);
/* The position of a string among `choices`, which end with NULL. */
int check_choice(lua_State *L, int index, const char *what, const char *const *choices);
/* The length of a table that has the keys 1 to n and no others. */
size_t check_list(lua_State *L, int index, const char *what, size_t max);
/* Pushes the memory of, and returns, a NULL-terminated array of the list's strings. It lasts while both are on the
 * stack. */
const char **check_strings(lua_State *L, int index, const char *what, size_t max);

/* For a function that has no options: refuses a table at `index`, which would seem to have had an effect. */
void check_no_options(lua_State *L, int index, const char *function);
/* Pushes the value of each of `keys` (which end with NULL) in the table at `index`, which may be nil, and returns the
   stack position of the first. An unknown key is an error. */
int check_options(lua_State *L, int index, const char *const *keys);
