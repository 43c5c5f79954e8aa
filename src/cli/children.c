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

enum { POLL_MILLISECONDS = 50 };

static volatile pid_t ids[LIMITS_MAX_GPUS]; /* 0 once that child has been reaped */
static struct pollfd pipes[LIMITS_MAX_GPUS];
static int statuses[LIMITS_MAX_GPUS];
static volatile sig_atomic_t count, received;

static void forward_signal(int number)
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

/* Forks. Returns nothing in the parent, and in the child the file to write to. Children are numbered from 1. */
static int fork_with_pipe(lua_State *L)
{
    int ends[2];
    pid_t id;
    if (count == LIMITS_MAX_GPUS || pipe2(ends, O_CLOEXEC) != 0 || (id = supervisor_fork(forward_signal)) < 0)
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

/* Pushes the text that a child has sent, or its exit status once it has ended and its pipe is empty. Returns 0 if there
   is neither. The pipe's closing is not awaited, since a process that the child has left behind may hold it open. */
static int read_child(lua_State *L, int i)
{
    char bytes[1 << 16];
    if (ids[i] && waitpid(ids[i], &statuses[i], pipes[i].revents == POLLHUP ? 0 : WNOHANG) > 0)
        ids[i] = 0;
    ssize_t size = poll(&pipes[i], 1, 0) > 0 ? read(pipes[i].fd, bytes, sizeof bytes) : 0;
    if (size > 0) {
        lua_pushlstring(L, bytes, (size_t)size);
    } else if (ids[i]) {
        return 0;
    } else {
        close(pipes[i].fd);
        pipes[i].fd = -1;
        lua_pushinteger(L, WIFSIGNALED(statuses[i]) ? 128 + WTERMSIG(statuses[i]) : WEXITSTATUS(statuses[i]));
    }
    return 1;
}

/* Waits briefly, and returns a table by child of what read_child pushes. Once all children have ended, returns nil and
   any signal that was forwarded to them, and numbering starts again. */
static int read_children(lua_State *L)
{
    int open = 0;
    for (int i = 0; i < count; i++)
        open += pipes[i].fd >= 0;
    if (open == 0) {
        count = 0;
        lua_pushnil(L);
        stack_push_known(L, received ? received : -1);
        return 2;
    }
    poll(pipes, (nfds_t)count, POLL_MILLISECONDS);
    lua_newtable(L);
    for (int i = 0; i < count; i++)
        if (pipes[i].fd >= 0 && read_child(L, i))
            lua_rawseti(L, -2, i + 1);
    return 1;
}

static int stop_children(lua_State *L)
{
    forward_signal(SIGTERM);
    return 0;
}

/* Gives signals their default effects again. Call it once the children have ended. */
static int restore_signals(lua_State *L)
{
    supervisor_handle_signals(SIG_DFL);
    return 0;
}

const luaL_Reg children_functions[] = {{"fork_with_pipe", fork_with_pipe},
                                       {"read_children", read_children},
                                       {"stop_children", stop_children},
                                       {"restore_signals", restore_signals},
                                       {NULL, NULL}};
