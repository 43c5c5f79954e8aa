#include "program/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "program/signal_relay.h"

static bool has_name_of(const char *setting, const char *other)
{
    size_t length = strcspn(setting, "=");
    return strncmp(setting, other, length) == 0 && (other[length] == '=' || !other[length]);
}

static memory_strings environment_with(char *const *settings)
{
    memory_strings all = {0};
    memory_strings_add_copies(&all, (const char *[]){NULL});
    for (char **each = environ; *each; each++) {
        bool replaced = false;
        for (char *const *setting = settings; *setting; setting++)
            replaced = replaced || has_name_of(*each, *setting);
        if (!replaced)
            memory_strings_add(&all, memory_format("%s", *each));
    }
    for (char *const *setting = settings; *setting; setting++)
        if (strchr(*setting, '='))
            memory_strings_add(&all, memory_format("%s", *setting));
    return all;
}

/* In the child. Writes the error to `report` if the program cannot start. */
static void execute(const spawn_request *request, char **environment, const sigset_t *mask, pid_t parent, int report)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGXFSZ, SIG_DFL); /* which gpulua ignores */
    sigprocmask(SIG_SETMASK, mask, NULL);
    environ = environment;
    if (request->maps_low) /* which a container may forbid */
        personality((unsigned long)personality(0xFFFFFFFF) | ADDR_COMPAT_LAYOUT);
    if (getppid() == parent)
        execvp(request->words[0], request->words);
    int error = errno;
    (void)!write(report, &error, sizeof error);
    _exit(127);
}

static void wait_listening(pid_t child, int *ending)
{
    bool told = false;
    do {
        if (interrupt_signal() && !told)
            told = kill(child, interrupt_signal()) == 0;
    } while (waitpid(child, ending, 0) < 0 && errno == EINTR);
}

static status start(const spawn_request *request, const sigset_t *mask, pid_t *child)
{
    MEMORY_AUTO_STRINGS memory_strings environment = environment_with(request->settings);
    int report[2], error = 0;
    pid_t parent = getpid();
    fflush(NULL);
    if (pipe2(report, O_CLOEXEC) != 0)
        return FAIL("cannot run %s: %s", request->words[0], strerror(errno));
    if ((*child = fork()) == 0)
        execute(request, environment.items, mask, parent, report[1]);
    error = *child < 0 ? errno : 0;
    close(report[1]);
    if (!error && TEMP_FAILURE_RETRY(read(report[0], &error, sizeof error)) > 0)
        TEMP_FAILURE_RETRY(waitpid(*child, NULL, 0));
    close(report[0]);
    status outcome = error == ENOENT ? STATUS_UNAVAILABLE : STATUS_FAILED;
    return error ? FAIL_AS(outcome, "cannot run %s: %s", request->words[0], strerror(error)) : STATUS_OK;
}

status spawn_run(const spawn_request *request, int *ending)
{
    sigset_t before;
    signal_relay relay;
    signal(SIGCHLD, SIG_DFL); /* inherited as ignored, it would throw the program's status away */
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    if (request->relays_signals)
        TRY(signal_relay_open(&relay));
    pid_t child;
    status outcome = start(request, &before, &child);
    if (outcome == STATUS_OK && request->relays_signals)
        signal_relay_wait(&relay, child, ending);
    else if (outcome == STATUS_OK)
        wait_listening(child, ending);
    if (request->relays_signals)
        signal_relay_close(&relay);
    return outcome == STATUS_OK ? interrupt_check() : outcome;
}

void spawn_die_by(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    _exit(128 + signal_number);
}
