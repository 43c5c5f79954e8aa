#include "cli/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Longer than the child allows itself. */
enum { GRACE_SECONDS = 4 };

static pid_t child;
static int channel = -1;
static volatile sig_atomic_t received;

static void on_signal(int number)
{
    int saved = errno;
    if (!received) {
        received = number;
        alarm(GRACE_SECONDS);
    }
    if (child > 0)
        kill(child, number == SIGALRM ? SIGKILL : number);
    errno = saved;
}

static int close_file(lua_State *L)
{
    return luaL_fileresult(L, fclose(((luaL_Stream *)lua_touserdata(L, 1))->f) == 0, NULL);
}

/* In the parent, returns the file from which the child's records come; in the child, nothing. */
static int start_child(lua_State *L)
{
    luaL_Stream *records = lua_newuserdatauv(L, sizeof *records, 0);
    *records = (luaL_Stream){0};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    int ends[2];
    pid_t parent = getpid();
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL); /* inherited as ignored, it would throw the child's status away */
    if (pipe2(ends, O_CLOEXEC) != 0 || (child = fork()) < 0)
        return luaL_error(L, "cannot start the script's process: %s", strerror(errno));
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(1);
        channel = ends[1];
        return 0;
    }
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    *records = (luaL_Stream){fdopen(ends[0], "r"), close_file};
    return 1;
}

static int send_to_parent(lua_State *L)
{
    size_t left;
    const char *text = luaL_checklstring(L, 1, &left);
    while (left) {
        ssize_t written = write(channel, text, left);
        if (written < 0 && errno != EINTR)
            return luaL_error(L, "cannot pass results on: %s", strerror(errno));
        text += written > 0 ? written : 0;
        left -= written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int stop_child(lua_State *L)
{
    kill(child, SIGKILL);
    return 0;
}

/* Returns the run's exit status, and the name of the signal if the child crashed. */
static int wait_for_child(lua_State *L)
{
    int ending = 0;
    waitpid(child, &ending, 0);
    child = 0;
    alarm(0);
    int killer = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    int stopper = received ? received : killer == SIGINT || killer == SIGTERM || killer == SIGPIPE ? killer : 0;
    lua_pushinteger(L, stopper ? 128 + stopper : killer ? 1 : WEXITSTATUS(ending));
    lua_pushstring(L, killer && !stopper ? strsignal(killer) : NULL);
    return 2;
}

const luaL_Reg supervisor_functions[] = {
    {"start_child", start_child},
    {"send", send_to_parent},
    {"stop_child", stop_child},
    {"wait_for_child", wait_for_child},
    {NULL, NULL},
};
