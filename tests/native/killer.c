/* Preloaded into gpulua, kills a run at the KILL_AT-th step of its writing: halfway through a write to a draft, or just
   before or after a rename. The run's processes count together. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long *left;
static pid_t first;

__attribute__((constructor)) static void begin(void)
{
    const char *moment = getenv("KILL_AT");
    left = mmap(NULL, sizeof *left, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *left = moment ? strtol(moment, NULL, 10) : 0;
    first = getpid();
}

static bool is_due(const char *path)
{
    return left && strstr(path, "/out/") && strstr(path, ".draft") && atomic_fetch_sub(left, 1) == 1;
}

static void die(void)
{
    kill(first, SIGKILL);
    raise(SIGKILL);
}

static bool is_due_in(int descriptor)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && is_due(path);
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    bool due = is_due_in(descriptor);
    ssize_t written = syscall(SYS_write, descriptor, bytes, due ? size / 2 : size);
    if (due)
        die();
    return written;
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    bool due = is_due_in(descriptor);
    ssize_t written = syscall(SYS_pwrite64, descriptor, bytes, due ? size / 2 : size, offset);
    if (due)
        die();
    return written;
}

int rename(const char *from, const char *to)
{
    if (is_due(from))
        die();
    int outcome = renameat(AT_FDCWD, from, AT_FDCWD, to);
    if (is_due(from))
        die();
    return outcome;
}
