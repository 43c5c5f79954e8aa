/* The module gpulua.editor: the REPL's line editor, on libedit. */
#pragma once

#include <lauxlib.h>

int editor_open(lua_State *L);
