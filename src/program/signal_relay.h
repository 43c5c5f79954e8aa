/* Passes on to a program the signals that gpulua alone has got. One that went to the whole process group, as from a
   terminal, `timeout` or a batch system, has reached the program too, and must not come twice. An idle process in the
   group, the witness, tells the two apart. */
#pragma once

#include <signal.h>

#include "base/status.h"

typedef struct {
    sigset_t watched;
    pid_t witness;
    int channel;
} signal_relay;

/* Blocks those signals. */
status signal_relay_open(signal_relay *self);
/* Relays until the child has ended, and gives its status as waitpid does. */
void signal_relay_wait(const signal_relay *self, pid_t child, int *ending);
/* Leaves them blocked, except SIGQUIT, so that one more Ctrl-C does not cost the profile. */
void signal_relay_close(const signal_relay *self);
