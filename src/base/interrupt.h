/* Ctrl-C and SIGTERM. The first one is remembered for the rest of the process. */
#pragma once

#include "base/status.h"

/* `notify` runs inside the signal handler, on every enlisted thread. If the process has not ended a few seconds after
   the signal (it is inside a C module, say, or the driver), it exits with 128 plus the signal. */
void interrupt_install(void (*notify)(void));
/* The signal received, or 0. */
int interrupt_signal(void);
status interrupt_check(void);
/* Adds the calling thread to those notified, and returns the ticket for interrupt_dismiss. */
int interrupt_enlist(void);
void interrupt_dismiss(int ticket);
