#include "program/signal_relay.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

/* These stop gpulua with the program, or are its own faults. */
static const int NOT_WATCHED[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
/* How long after gpulua the witness may get a signal that is sent to each process in turn. */
static const struct timespec MAX_LAG = {.tv_nsec = 50000000};

/* Takes that signal if it is pending, or comes within that time. */
static bool take(int number, const struct timespec *limit)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return TEMP_FAILURE_RETRY(sigtimedwait(&only, NULL, limit)) == number;
}

/* Answers whether it has got each signal that it is asked about. It drops gpulua's name, to be spared by pkill. */
static void run_witness(int channel)
{
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, 0, strlen(program_invocation_name));
    for (int number; read(channel, &number, sizeof number) == sizeof number;)
        send(channel, &(bool){take(number, &MAX_LAG)}, sizeof(bool), MSG_NOSIGNAL);
    _exit(0);
}

status signal_relay_open(signal_relay *self)
{
    int ends[2];
    sigfillset(&self->watched);
    for (size_t i = 0; i < COUNT_OF(NOT_WATCHED); i++)
        sigdelset(&self->watched, NOT_WATCHED[i]);
    sigprocmask(SIG_BLOCK, &self->watched, NULL);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 || (self->witness = fork()) < 0)
        return FAIL("cannot start a process: %s", strerror(errno));
    close(ends[self->witness != 0]);
    if (self->witness == 0)
        run_witness(ends[1]);
    self->channel = ends[0];
    return STATUS_OK;
}

static bool went_to_group(const signal_relay *self, int number)
{
    bool seen = false;
    if (send(self->channel, &number, sizeof number, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(read(self->channel, &seen, sizeof seen));
    if (seen) /* `timeout` signals its child, and then the group */
        take(number, &(struct timespec){0});
    return seen;
}

void signal_relay_wait(const signal_relay *self, pid_t child, int *ending)
{
    while (waitpid(child, ending, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&self->watched, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        bool has_it = went_to_group(self, number) && getpgid(child) == getpgrp();
        if (!has_it && !(info.si_code == SI_USER && info.si_pid == child))
            kill(child, number);
    }
}

void signal_relay_close(const signal_relay *self)
{
    kill(self->witness, SIGKILL);
    waitpid(self->witness, NULL, 0);
    close(self->channel);
    sigset_t quit;
    sigemptyset(&quit);
    sigaddset(&quit, SIGQUIT);
    take(SIGQUIT, &(struct timespec){0});
    sigprocmask(SIG_UNBLOCK, &quit, NULL);
}
