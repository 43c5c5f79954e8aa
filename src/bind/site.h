/* Finds the file, line and function of the script that a profile charges a call to. */
#pragma once

#include <lua.h>

#include "profile/tree.h"

/* Returns the innermost line of the script's own code on a running state's stack, or NULL. */
const tree_site *site_find(lua_State *L);
