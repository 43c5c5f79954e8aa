/* Forked processes that run side by side and each write to their leader through a pipe. */
#include "cli/children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bind/bind.h"
#include "cli/supervisor.h"

enum { TURN_MILLISECONDS = 50 };

static volatile pid_t ids[LIMITS_MAX_GPUS]; /* 0 once it has been reaped */
static struct pollfd pipes[LIMITS_MAX_GPUS];
static int endings[LIMITS_MAX_GPUS];
static volatile sig_atomic_t count, received;

static void pass_on(int number)
{
    int saved = errno;
    received = number;
    for (int i = 0; i < count; i++)
        if (ids[i] > 0)
            kill(ids[i], number);
    errno = saved;
}

static int close_file(lua_State *L)
{
    return luaL_fileresult(L, fclose(((luaL_Stream *)lua_touserdata(L, 1))->f) == 0, NULL);
}

/* Gives nothing in the leader, and in the member the file to write to. Members are numbered from 1. */
static int start_member(lua_State *L)
{
    int ends[2];
    pid_t id;
    if (count == LIMITS_MAX_GPUS || pipe2(ends, O_CLOEXEC) != 0 || (id = supervisor_fork(pass_on)) < 0)
        return luaL_error(L, "cannot start a process: %s", strerror(errno));
    close(ends[id != 0]);
    if (id == 0) {
        count = 0;
        *(luaL_Stream *)lua_newuserdatauv(L, sizeof(luaL_Stream), 0) = (luaL_Stream){fdopen(ends[1], "w"), close_file};
        luaL_setmetatable(L, LUA_FILEHANDLE);
        return 1;
    }
    pipes[count] = (struct pollfd){ends[0], POLLIN, 0};
    ids[count] = id;
    count++;
    if (received)
        kill(id, received);
    return 0;
}

/* A process that the member has left behind may keep the pipe open, so its end is what counts. */
static int hear(lua_State *L, int i)
{
    char bytes[1 << 16];
    if (ids[i] && waitpid(ids[i], &endings[i], pipes[i].revents == POLLHUP ? 0 : WNOHANG) > 0)
        ids[i] = 0;
    ssize_t size = poll(&pipes[i], 1, 0) > 0 ? read(pipes[i].fd, bytes, sizeof bytes) : 0;
    if (size > 0) {
        lua_pushlstring(L, bytes, (size_t)size);
    } else if (ids[i]) {
        return 0;
    } else {
        close(pipes[i].fd);
        pipes[i].fd = -1;
        lua_pushinteger(L, WIFSIGNALED(endings[i]) ? 128 + WTERMSIG(endings[i]) : WEXITSTATUS(endings[i]));
    }
    return 1;
}

/* After a short wait, a table by member of the text that each has sent, or once it has ended of its exit status. When
   all have, it gives nil and the signal that was passed on to them, if any; and numbering starts again. */
static int hear_members(lua_State *L)
{
    int open = 0;
    for (int i = 0; i < count; i++)
        open += pipes[i].fd >= 0;
    if (open == 0) {
        count = 0;
        lua_pushnil(L);
        bind_push_known(L, received ? received : -1);
        return 2;
    }
    poll(pipes, (nfds_t)count, TURN_MILLISECONDS);
    lua_newtable(L);
    for (int i = 0; i < count; i++)
        if (pipes[i].fd >= 0 && hear(L, i))
            lua_rawseti(L, -2, i + 1);
    return 1;
}

static int stop_members(lua_State *L)
{
    pass_on(SIGTERM);
    return 0;
}

/* For when they are over: signals have their usual effect again. */
static int dismiss_members(lua_State *L)
{
    supervisor_handle_signals(SIG_DFL);
    return 0;
}

const luaL_Reg children_functions[] = {{"start_member", start_member},
                                       {"hear_members", hear_members},
                                       {"stop_members", stop_members},
                                       {"dismiss_members", dismiss_members},
                                       {NULL, NULL}};
