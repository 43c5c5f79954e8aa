/* The functions of "gpulua.recorder" that run another program, and read the profiles of its processes. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/demangle.h"
#include "base/memory.h"
#include "bind/bind.h"
#include "profile/trace.h"
#include "program/saved_process.h"
#include "program/spawn.h"

/* Takes the words, the settings, whether to relay signals and whether to map low. Returns how it ended; or nil, why it
   could not start, and whether that is because it does not exist. */
static int run_program(lua_State *L)
{
    spawn_request request = {.relays_signals = lua_toboolean(L, 3), .maps_low = lua_toboolean(L, 4)};
    request.words = (char *const *)check_strings(L, 1, "words", INT32_MAX);
    request.settings = (char *const *)check_strings(L, 2, "settings", INT32_MAX);
    int ending = 0;
    double started = clock_now();
    status outcome = spawn_run(&request, &ending);
    if (outcome == STATUS_INTERRUPTED)
        check_status(L, outcome);
    if (outcome != STATUS_OK) {
        lua_pushnil(L);
        lua_pushstring(L, status_message());
        lua_pushboolean(L, outcome == STATUS_UNAVAILABLE);
        return 3;
    }
    lua_newtable(L);
    stack_set_number(L, "time", clock_now() - started);
    stack_set_integer(L, "status", WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending));
    if (WIFSIGNALED(ending)) {
        stack_set_integer(L, "signal", WTERMSIG(ending));
        stack_set_string(L, "signal_name", strsignal(WTERMSIG(ending)));
    }
    return 1;
}

static int die_by(lua_State *L)
{
    spawn_die_by((int)luaL_checkinteger(L, 1));
    return 0;
}

#define SET_TEXT(L, key, array) set_text(L, key, array, sizeof(array))

/* Sets a field to the text in an array that may lack its NUL, unless that is empty. */
static void set_text(lua_State *L, const char *key, const char *array, size_t size)
{
    if (*array) {
        lua_pushlstring(L, array, strnlen(array, size));
        lua_setfield(L, -2, key);
    }
}

static void set_gpus(lua_State *L, const process_facts *facts)
{
    lua_newtable(L);
    for (int i = 0; i < LIMITS_MAX_GPUS; i++) {
        const process_gpu *each = &facts->gpus[i];
        if (each->first) {
            lua_newtable(L);
            stack_set_integer(L, "ordinal", i);
            SET_TEXT(L, "name", each->name);
            lua_pushlstring(L, (const char *)each->uuid, sizeof each->uuid);
            lua_setfield(L, -2, "uuid");
            stack_set_integer(L, "span", each->last - each->first);
            stack_set_integer(L, "busy", each->busy);
            stack_append(L);
        }
    }
    lua_setfield(L, -2, "gpus");
}

static void push_saved_node(lua_State *L, const saved_node *saved)
{
    const tree_node *node = &saved->node;
    bind_push_node(L, node);
    if (operation_is(node->key.operation, OPERATION_DEVICE)) {
        stack_set_integer(L, "ordinal", node->key.number);
        stack_set_integer(L, "shortest", node->shortest);
        stack_set_integer(L, "longest", node->longest);
        stack_set_number(L, "squares", node->squares);
    }
    if (node->key.symbol) {
        char *readable = demangle_symbol(node->key.symbol);
        stack_set_string(L, "signature", readable);
        free(readable);
    }
    if (saved->place.binary)
        stack_set_string(L, saved->place.is_outdated ? "outdated_binary" : "bare_binary", saved->place.binary->path);
}

static void push_process(lua_State *L, const saved_process *saved)
{
    const process_facts *facts = saved->facts;
    lua_createtable(L, (int)saved->count, 16);
    for (size_t i = 0; i < saved->count; i++) {
        push_saved_node(L, &saved->nodes[i]);
        stack_append(L);
    }
    bind_set_losses(L, saved->summary);
    stack_set_integer(L, "unfinished", saved->summary->unfinished);
    stack_set_integer(L, "buffers_out", saved->summary->buffers_out);
    stack_set_integer(L, "pid", facts->pid);
    stack_set_integer(L, "driver", facts->driver);
    stack_set_integer(L, "started", facts->started);
    stack_set_boolean(L, "exited", facts->exited != 0);
    stack_set_boolean(L, "running", !facts->exited && facts->pid > 0 && kill(facts->pid, 0) == 0);
    stack_set_boolean(L, "faulted", facts->faulted != 0);
    stack_set_boolean(L, "lost_events", facts->lost_events != 0);
    SET_TEXT(L, "name", facts->name);
    SET_TEXT(L, "numbers", facts->numbers);
    SET_TEXT(L, "python_problem", facts->python_problem);
    set_gpus(L, facts);
}

typedef struct {
    debug_info *debug; /* is shared, since the processes mostly run the same binaries */
    saved_process process;
} reading;

static int end_reading(lua_State *L)
{
    reading *self = lua_touserdata(L, 1);
    saved_process_free(&self->process);
    debug_info_free(self->debug);
    self->debug = NULL;
    return 0;
}

/* Takes the paths of processes' files, and gives a list with each one's tree or problem. For a trace it also takes a
   function, which gets a tree and returns the process's name there. */
static int read_processes(lua_State *L)
{
    lua_settop(L, 2);
    const char **paths = check_strings(L, 1, "paths", INT32_MAX);
    reading *self = stack_push_closable(L, sizeof *self, "gpulua.reading", end_reading);
    lua_toclose(L, -1);
    self->debug = debug_info_new();
    lua_newtable(L);
    for (const char **path = paths; *path; path++) {
        if (saved_process_read(&self->process, *path, self->debug) == STATUS_OK)
            push_process(L, &self->process);
        else
            lua_pushstring(L, status_message());
        if (lua_istable(L, -1) && lua_isfunction(L, 2) && trace_is_open()) {
            lua_pushvalue(L, 2);
            lua_pushvalue(L, -2);
            lua_call(L, 1, 1);
            saved_process_trace(&self->process, luaL_checkstring(L, -1));
            lua_pop(L, 1);
        }
        stack_append(L);
        saved_process_free(&self->process);
    }
    return 1;
}

const luaL_Reg bind_program_functions[] = {
    {"run_program", run_program},
    {"read_processes", read_processes},
    {"die_by", die_by},
    {NULL, NULL},
};
