/* The module "gpulua.recorder": starting and ending a profile, and reading its tree. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "bind/args/region.h"
#include "bind/bind.h"
#include "bind/workers.h"
#include "cupti/activity.h"
#include "profile/title.h"
#include "profile/trace.h"

/* How long a script that has failed waits for its queued work. */
static const double LAST_WAIT_SECONDS = 0.25;

/* Takes a descriptor for the trace, if one is wanted, and its label. */
static int prepare(lua_State *L)
{
    status outcome = recorder_prepare();
    if (outcome == STATUS_OK && lua_isinteger(L, 1))
        outcome = trace_open((int)lua_tointeger(L, 1), lua_tostring(L, 2));
    return bind_push_problem(L, outcome);
}

static int close_trace(lua_State *L)
{
    return bind_push_problem(L, trace_close());
}

static int start(lua_State *L)
{
    recorder_start();
    if (context_any_on_gpu())
        activity_start_profile();
    return 0;
}

/* Collects the activity records, unless the GPU has faulted, after which CUPTI has none. */
static void flush_activity(bool force)
{
    if (!dispatch_first_fault())
        activity_flush(force);
}

static status await_work(void)
{
    for (double end = clock_now() + LAST_WAIT_SECONDS; !stream_all_done() && clock_now() < end;)
        usleep(1000);
    flush_activity(true);
    return STATUS_OK;
}

static void stop_recording(void)
{
    if (recorder_on) {
        RECORDED(await_work(), OP_WAIT);
        activity_stop_profile();
    }
    recorder_stop();
}

static int stop(lua_State *L)
{
    stop_recording();
    return 0;
}

static void set_extents(lua_State *L, const char *key, const unsigned extents[3])
{
    lua_createtable(L, 3, 0);
    for (int i = 0; i < 3; i++) {
        lua_pushinteger(L, extents[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_identity(lua_State *L, const tree_node *node)
{
    const tree_key *key = &node->key;
    char *subject = title_subject(key);
    stack_set_string(L, "name", subject);
    free(subject);
    stack_set_string(L, "operation", operation_name(key->operation));
    char *title = title_of(key);
    stack_set_string(L, "title", title);
    free(title);
    stack_set_boolean(L, "own", operation_is(key->operation, OPERATION_OWN));
    stack_set_boolean(L, "moves", operation_is(key->operation, OPERATION_MOVES));
    stack_set_boolean(L, "item", operation_is(key->operation, OPERATION_DEVICE));
    if (key->site) {
        stack_set_string(L, "func", key->site->function);
        stack_set_string(L, "file", key->site->file);
        if (key->site->file)
            stack_set_integer(L, "line", key->site->line);
    }
    if (key->grid[0]) {
        set_extents(L, "grid", key->grid);
        set_extents(L, "block", key->block);
    }
    if (key->number && operation_is(key->operation, OPERATION_MOVES))
        stack_set_integer(L, "dimensions", key->number);
}

void bind_push_node(lua_State *L, const tree_node *node)
{
    lua_createtable(L, 0, 20);
    stack_set_integer(L, "id", (int64_t)(uintptr_t)node);
    stack_set_integer(L, "parent", (int64_t)(uintptr_t)node->key.parent);
    stack_set_integer(L, "thread", node->thread);
    set_identity(L, node);
    stack_set_integer(L, "calls", operation_is(node->key.operation, OPERATION_DEVICE) ? node->records : node->calls);
    stack_set_integer(L, "inclusive", node->inclusive);
    stack_set_integer(L, "bytes", node->bytes);
    stack_set_integer(L, "queued", node->queued);
    stack_set_integer(L, "cpu_time", node->cpu_time);
    stack_set_integer(L, "inflated", node->inflated);
    stack_set_integer(L, "records", node->records);
    stack_set_integer(L, "host_device", node->device_time[0]);
    stack_set_integer(L, "gpu", node->device_time[1]);
}

void bind_set_losses(lua_State *L, const tree_summary *summary)
{
    stack_set_integer(L, "merged", summary->merged);
    stack_set_integer(L, "omitted", summary->omitted);
    stack_set_integer(L, "dropped", summary->dropped);
    if (*summary->problem) {
        lua_pushlstring(L, summary->problem, strnlen(summary->problem, sizeof summary->problem));
        lua_setfield(L, -2, "problem");
    }
}

static bool is_within(const tree_node *node, const tree_node *root)
{
    while (node && node != root)
        node = node->key.parent;
    return node;
}

static int push_tree(lua_State *L, const tree_node *root)
{
    const tree_summary *summary = tree_get_summary();
    luaL_checkstack(L, 8, NULL);
    lua_newtable(L);
    for (const tree_node *each = root; each; each = each->later) {
        if (is_within(each, root)) {
            bind_push_node(L, each);
            stack_append(L);
        }
    }
    bind_set_losses(L, summary);
    return 1;
}

static int read_tree(lua_State *L)
{
    return tree_get_summary()->first ? push_tree(L, tree_get_summary()->first) : 0;
}

static status sync_and_flush(void)
{
    status outcome = context_sync_all();
    flush_activity(false);
    return outcome;
}

int bind_sync_all(lua_State *L)
{
    check_status(L, RECORDED(sync_and_flush(), OP_WAIT));
    return 0;
}

/* Runs a function under a profile. Returns the tree under this call from before and from after the function ran, and
   then the function's results. */
static int run_profiled(lua_State *L)
{
    enum { REGION = 1, BEFORE, AFTER };
    bind_sync_all(L);
    stream_collect();
    region *whole = region_insert(L, REGION);
    if (!recorder_on) {
        check_status(L, recorder_prepare());
        start(L);
        whole->finish = stop_recording;
    }
    region_begin(whole, &(recorder_call){.operation = OP_PROFILE});
    const tree_node *root = recorder_current();
    push_tree(L, root);
    lua_insert(L, BEFORE);
    lua_call(L, lua_gettop(L) - AFTER, LUA_MULTRET);
    luaL_checkstack(L, 8, NULL);
    bind_sync_all(L);
    region_end(whole);
    push_tree(L, root);
    lua_insert(L, AFTER);
    return lua_gettop(L) - REGION;
}

static int profile(lua_State *L)
{
    check_callable(L, 1, "what is profiled");
    if (workers_depth() > 0 || scope_current)
        check_fail(L, "gpu.profile cannot start in a %s; call it around that, and use gpu.region inside",
                   scope_current ? "measurement, a capture or a task" : "parallel_for worker");
    return region_protect(L, run_profiled);
}

int bind_open_recorder(lua_State *L)
{
    static const luaL_Reg functions[] = {{"prepare", prepare}, {"start", start},     {"stop", stop},
                                         {"read", read_tree},  {"profile", profile}, {"close_trace", close_trace},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    luaL_setfuncs(L, bind_program_functions, 0);
    return 1;
}
