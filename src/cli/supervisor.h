/* The parent's and the child's ends of a supervised run, as functions for gpulua.runner. */
#pragma once

#include <lauxlib.h>
#include <sys/types.h>

/* Sets what Ctrl-C, SIGTERM, a hang-up and an alarm do. */
void supervisor_handle_signals(void (*handler)(int));
/* As fork. The parent gets that handler, and the child the usual effects; it dies with the parent. */
pid_t supervisor_fork(void (*handler)(int));

extern const luaL_Reg supervisor_functions[];
