/* Lua states with gpulua in them, and how Ctrl-C reaches the one that a thread is running. */
#pragma once

#include <lua.h>

/* Sets the callbacks through which the core asks about the running script. Call once, before any thread starts. */
void state_install_callbacks(void);

/* Opens the standard libraries and gpulua, and adds the paths of the bundled modules. Call it in protected mode. */
int state_open(lua_State *L);
/* Records the state or coroutine that this thread runs from now on, or NULL, and returns the previous one. */
lua_State *state_switch(lua_State *L);
/* Keeps Ctrl-C from raising errors in a state until the next state_switch. Returns the state that was running. */
lua_State *state_pause(lua_State *L);
/* Makes this thread's running state raise "interrupted" soon. It is the `notify` of interrupt_install. */
void state_notify(void);
/* A message handler that adds a traceback without gpulua's own frames. Errors other than strings pass through. */
int state_traceback(lua_State *L);
