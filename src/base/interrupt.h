/* Ctrl-C and SIGTERM. The first signal is remembered for the rest of the process, or until it is cleared. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Installs the handlers. `notify` runs inside them, on every registered thread. If the process has not ended two
   seconds after the signal (it is inside a C module, say, or the driver), it exits with 128 plus the signal. */
void interrupt_install(void (*notify)(void));
/* For the REPL: from now on Ctrl-C never ends the process. */
void interrupt_set_interactive(void);
/* While `wanted`, a pending Ctrl-C or SIGTERM interrupts the main thread's blocking calls again and again. For the
   REPL's line editor, which misses a signal that comes between two of its reads. */
void interrupt_repeat(bool wanted);
/* Clears a Ctrl-C, though not a SIGTERM, and returns whether there was one. */
bool interrupt_clear(void);
/* The signal received, or 0. */
int interrupt_signal(void);
/* Fails with STATUS_INTERRUPTED once a signal has come. */
status interrupt_check(void);
/* Sleeps briefly and then does interrupt_check, for a loop that polls. */
status interrupt_sleep(void);
/* Adds the calling thread to those notified, and returns the slot for interrupt_unregister. */
int interrupt_register(void);
void interrupt_unregister(int slot);
