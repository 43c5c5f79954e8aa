/* Runs a shell command on a real pseudo-terminal, of 100 columns and 40 lines. */
#include <fcntl.h>
#include <lauxlib.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static int descriptor(lua_State *L)
{
    return (int)luaL_checkinteger(L, 1);
}

/* Gives the terminal's descriptor, and the process's id. */
static int start(lua_State *L)
{
    char *words[] = {"sh", "-c", (char *)luaL_checkstring(L, 1), NULL};
    int outer = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (outer < 0 || unlockpt(outer) != 0 || ioctl(outer, TIOCSWINSZ, &(struct winsize){40, 100, 0, 0}) != 0)
        return luaL_error(L, "there is no pseudo-terminal");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, ptsname(outer), O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t child;
    int error = posix_spawnp(&child, "sh", &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error)
        return luaL_error(L, "cannot run sh");
    lua_pushinteger(L, outer);
    lua_pushinteger(L, child);
    return 2;
}

/* Gives what has come within 20 ms, or nil once the command has let go of the terminal. */
static int receive(lua_State *L)
{
    char bytes[4096];
    ssize_t size = 0;
    if (poll(&(struct pollfd){descriptor(L), POLLIN, 0}, 1, 20) > 0 &&
        (size = read(descriptor(L), bytes, sizeof bytes)) <= 0)
        return 0;
    lua_pushlstring(L, bytes, (size_t)size);
    return 1;
}

/* Gives how many bytes the terminal had room for. */
static int send_keys(lua_State *L)
{
    size_t size;
    const char *keys = luaL_checklstring(L, 2, &size);
    ssize_t written = write(descriptor(L), keys, size);
    lua_pushinteger(L, written > 0 ? written : 0);
    return 1;
}

/* Whether the terminal is in its usual mode, and not in an editor's. */
static int is_cooked(lua_State *L)
{
    struct termios modes;
    lua_pushboolean(L, tcgetattr(descriptor(L), &modes) == 0 && (modes.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO));
    return 1;
}

static int send_signal(lua_State *L)
{
    kill((pid_t)luaL_checkinteger(L, 1), (int)luaL_checkinteger(L, 2));
    return 0;
}

/* (descriptor, id) gives the exit status, or minus the signal. */
static int finish(lua_State *L)
{
    int ending = 0;
    waitpid((pid_t)luaL_checkinteger(L, 2), &ending, 0);
    close(descriptor(L));
    lua_pushinteger(L, WIFEXITED(ending) ? WEXITSTATUS(ending) : -WTERMSIG(ending));
    return 1;
}

int luaopen_terminal(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"start", start},        {"receive", receive}, {"send", send_keys}, {"is_cooked", is_cooked},
        {"signal", send_signal}, {"finish", finish},   {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
