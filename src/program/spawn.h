/* Runs a program and waits for it. It has gpulua's standard streams, and does not outlive gpulua. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

typedef struct {
    char *const *words;    /* the program, which is looked up on the PATH, and its arguments; then NULL */
    char *const *settings; /* NAME=VALUE to set in its environment, or NAME to remove; then NULL */
    /* Whether gpulua stands in for the program, as in signal_relay.h. Otherwise only Ctrl-C and SIGTERM are passed on.
     */
    bool relays_signals;
    /* Whether its memory is to lie low, as Linux's older layout has it. gpulua's own then never has the same addresses.
     */
    bool maps_low;
} spawn_request;

/* Gives its status as waitpid does. STATUS_UNAVAILABLE means that there is no such program. */
status spawn_run(const spawn_request *request, int *ending);
/* Ends this process by that signal, as the program ended, with no core dump. */
void spawn_die_by(int signal_number);
