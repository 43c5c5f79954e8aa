/* Ctrl-C and SIGTERM. The first one is remembered for the rest of the process, or until it is forgiven. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* `notify` runs inside the signal handler, on every enlisted thread. If the process has not ended a few seconds after
   the signal (it is inside a C module, say, or the driver), it exits with 128 plus the signal. */
void interrupt_install(void (*notify)(void));
/* For the REPL: from now on Ctrl-C never ends the process. */
void interrupt_be_patient(void);
/* Forgets a Ctrl-C, though not a SIGTERM, and tells whether there was one. */
bool interrupt_clear(void);
/* The signal received, or 0. */
int interrupt_signal(void);
status interrupt_check(void);
/* The same after a short sleep, for a loop that polls. */
status interrupt_nap(void);
/* Adds the calling thread to those notified, and returns the ticket for interrupt_unregister. */
int interrupt_register(void);
void interrupt_unregister(int ticket);
