/* Forks the script's process, and carries messages between it and its parent. lua/gpulua/run/supervisor.lua has the
   protocol. */
#pragma once

#include <lauxlib.h>
#include <sys/types.h>

/* Sets what Ctrl-C, SIGTERM, a hang-up and an alarm do. */
void supervisor_handle_signals(void (*handler)(int));
/* Forks. In the parent those signals then call the handler. In the child they have their default effects, and the child
   is killed when the parent dies. */
pid_t supervisor_fork(void (*handler)(int));

extern const luaL_Reg supervisor_functions[];
