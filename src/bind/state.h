/* Lua states with gpulua in them, and how Ctrl-C reaches the one that a thread is running. */
#pragma once

#include <lua.h>

/* Lets the layers below ask about the running script. Call once, before any thread starts. */
void state_install_callbacks(void);

/* A C function, to be called protected: opens the standard libraries and gpulua, and adds the bundled modules' paths.
 */
int state_open(lua_State *L);
/* Names the state or coroutine that this thread runs from now on, or NULL, and returns the one before. */
lua_State *state_switch(lua_State *L);
/* Keeps Ctrl-C from raising errors in a state until the next state_switch, and returns what that would. */
lua_State *state_pause(lua_State *L);
/* For interrupt_install. */
void state_notify(void);
/* A message handler that adds a traceback without gpulua's own frames. Errors other than strings pass through. */
int state_traceback(lua_State *L);
