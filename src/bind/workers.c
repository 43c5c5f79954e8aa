#include "bind/workers.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/threads.h"
#include "bind/args/stack.h"
#include "bind/state.h"
#include "core/memory/seeds.h"

/* One worker's state during a job. */
typedef struct {
    workers_job *job;
    workers_report *report;
    const workers_message *read; /* the last message unpacked */
    size_t complete;             /* the size of the report's whole entries */
    bool unpacking;
} worker;

/* Stands for package.loaded where the number of a table of globals is expected. */
enum { LOADED_MODULES = 0 };

/* Registry keys, set while a state works for a job. */
static const char worker_key, refs_key, outbox_key;
static const char randomseed_key;

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static lua_State *pool[THREADS_MAX_WORKERS];
static size_t pooled;

static _Thread_local int depth;
static lua_Integer run_seed;

static void push_globals(lua_State *L, lua_Integer number);

int workers_depth(void)
{
    return depth;
}

void workers_set_seed(lua_Integer seed)
{
    run_seed = seed;
}

static worker *worker_of(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &worker_key);
    worker *current = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (!current)
        check_fail(L, "this function's globals belonged to a parallel_for that has ended");
    return current;
}

void workers_send(lua_State *L, workers_job *job, int refs, const char *name)
{
    /* The list always ends with an empty message: the job owns it if packing fails, and workers stop before it. */
    workers_message *message = job->last;
    marshal_free(&message->packed);
    marshal_pack(L, refs, name, true, &message->packed);
    message->name = memory_format("%s", name);
    message->next = job->last = memory_new(1, sizeof *message);
}

/* Runs in the caller's state, with the arguments (job, refs, number of a table of globals, name). Returns the message
   that holds that global, which is packed on the first request. */
static int send_global(lua_State *L)
{
    workers_job *job = lua_touserdata(L, 1);
    const char *name = lua_touserdata(L, 4);
    const char *key = lua_pushfstring(L, "%I %s", lua_tointeger(L, 3), name);
    if (lua_getfield(L, 2, key) == LUA_TNIL) {
        lua_pushlightuserdata(L, job->last);
        if (lua_tointeger(L, 3) == LOADED_MODULES)
            lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
        else
            marshal_push_sent(L, 2, lua_tointeger(L, 3));
        lua_getfield(L, -1, name);
        workers_send(L, job, 2, name);
        lua_pop(L, 1);
        lua_pushvalue(L, -1);
        lua_setfield(L, 2, key);
    }
    return 1;
}

/* Gets the message with one of the caller's globals, by running send_global under the job's lock. */
static status ask_caller(workers_job *job, lua_Integer globals, const char *name, const workers_message **message)
{
    pthread_mutex_lock(&job->lock);
    lua_State *L = job->caller;
    lua_pushcfunction(L, send_global);
    lua_pushlightuserdata(L, job);
    lua_pushvalue(L, job->refs);
    lua_pushinteger(L, globals);
    lua_pushlightuserdata(L, (void *)name);
    status outcome = lua_pcall(L, 4, 1, 0) == LUA_OK
                         ? STATUS_OK
                         : FAIL("%s", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "reading a global failed");
    *message = lua_touserdata(L, -1);
    lua_pop(L, 1);
    pthread_mutex_unlock(&job->lock);
    return outcome;
}

/* Pushes a message's value. A message may refer to earlier ones, so those are unpacked first. The reference table
   caches each value, in a list of one since it may be nil. */
static void push_message(lua_State *L, worker *current, const workers_message *wanted)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &refs_key);
    int refs = lua_gettop(L);
    while (lua_rawgetp(L, refs, wanted) == LUA_TNIL) {
        const workers_message *next = current->read ? current->read->next : current->job->messages;
        const char *at = next->packed.bytes;
        lua_createtable(L, 1, 0);
        current->unpacking = true;
        marshal_unpack(L, refs, next->name, push_globals, &at);
        current->unpacking = false;
        lua_rawseti(L, -2, 1);
        lua_rawsetp(L, refs, next);
        current->read = next;
        lua_pop(L, 1);
    }
    lua_rawgeti(L, -1, 1);
}

/* Fetches a global from the caller, and caches it. It is the __index of a proxy's cache. */
static int read_global(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    worker *current = worker_of(L);
    const workers_message *message;
    check_status(L, ask_caller(current->job, lua_tointeger(L, lua_upvalueindex(1)), lua_tostring(L, 2), &message));
    push_message(L, current, message);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, -2);
    lua_rawset(L, 1);
    return 1;
}

/* The __newindex of a proxy. It reports the write, which the caller would never see, and applies it to the cache. */
static int write_global(lua_State *L)
{
    workers_report *report = worker_of(L)->report;
    if (!report->written)
        report->written = memory_format("%s", luaL_tolstring(L, 2, NULL));
    lua_settop(L, 3);
    lua_rawset(L, lua_upvalueindex(1));
    return 0;
}

/* Pushes a proxy for a table of the caller's globals. Values go in a cache behind it, and the proxy stays empty, so
   that every write reaches write_global. */
static void push_globals(lua_State *L, lua_Integer number)
{
    lua_newtable(L);
    lua_createtable(L, 0, 2);
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushinteger(L, number);
    lua_pushcclosure(L, read_global, 1);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__index");
    lua_pushcclosure(L, write_global, 1);
    lua_setfield(L, -2, "__newindex");
    lua_setmetatable(L, -2);
}

int workers_outbox(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &outbox_key);
    return 1;
}

static void new_outbox(lua_State *L)
{
    lua_newtable(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &outbox_key);
}

/* Pops a value, and adds it to the worker's report. */
static void add_entry(lua_State *L, worker *current, int refs, uint64_t iteration, workers_entry kind)
{
    marshal_buffer *entries = &current->report->entries;
    marshal_put(L, entries, &iteration, sizeof iteration);
    marshal_put(L, entries, &(char){(char)kind}, 1);
    marshal_pack(L, refs, kind == WORKERS_ERROR ? "the error" : "the result", false, entries);
    current->complete = entries->size;
}

static bool take_iteration(workers_job *job, uint64_t *iteration)
{
    return !job->failed && !interrupt_signal() && (*iteration = job->next++) < job->count;
}

/* Seeds math.random for an iteration, so that its numbers do not depend on which worker takes it. */
static void seed_iteration(lua_State *L, int randomseed)
{
    lua_pushvalue(L, randomseed);
    lua_pushinteger(L, run_seed);
    lua_pushinteger(L, (lua_Integer)seeds_next());
    lua_call(L, 2, 0);
}

static int work(lua_State *L)
{
    enum { WORKER = 1, REFS, HANDLER, RANDOMSEED };
    worker *current = lua_touserdata(L, WORKER);
    workers_job *job = current->job;
    lua_pushvalue(L, WORKER);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &worker_key);
    marshal_new_refs(L);
    lua_pushvalue(L, REFS);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &refs_key);
    lua_pushcfunction(L, state_traceback);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &randomseed_key);
    new_outbox(L);
    lua_getglobal(L, "package");
    stack_set_string(L, "path", job->path);
    stack_set_string(L, "cpath", job->cpath);
    push_message(L, current, job->messages);
    int function = lua_gettop(L);
    for (uint64_t iteration; take_iteration(job, &iteration); lua_settop(L, function)) {
        lua_pushvalue(L, function);
        lua_pushinteger(L, job->first + (lua_Integer)iteration);
        seeds outer = seeds_branch(job->seed, iteration);
        seed_iteration(L, RANDOMSEED);
        bool failed = lua_pcall(L, 1, 1, HANDLER) != LUA_OK;
        seeds_resume(outer);
        if (failed)
            job->failed = true;
        workers_outbox(L);
        if (lua_rawlen(L, -1)) {
            add_entry(L, current, REFS, iteration, WORKERS_OUTBOX);
            new_outbox(L);
        }
        lua_settop(L, function + 1);
        if (failed || !lua_isnil(L, -1))
            add_entry(L, current, REFS, iteration, failed ? WORKERS_ERROR : WORKERS_RESULT);
    }
    const char *written = current->report->written ? NULL : marshal_find_write(L, REFS);
    if (written)
        current->report->written = memory_format("%s", written);
    return 0;
}

static int refuse_exit(lua_State *L)
{
    check_fail(L, "os.exit cannot be used in a parallel_for worker; raise an error instead");
}

static int refuse_locale(lua_State *L)
{
    check_fail(L, "os.setlocale cannot be used in a parallel_for worker, since all threads share the locale");
}

/* A worker's `require`. A module that the caller has loaded is copied like any value. One that the caller has not
   loaded, or that cannot be copied, is loaded here. So is whatever a C module requires while a message is being
   unpacked. */
static int require_copy(lua_State *L)
{
    const char *name = luaL_checkstring(L, 1);
    const workers_message *message;
    worker *current = worker_of(L);
    if (strncmp(name, "gpulua", 6) != 0 && !current->unpacking &&
        ask_caller(current->job, LOADED_MODULES, name, &message) == STATUS_OK) {
        push_message(L, current, message);
        if (lua_toboolean(L, -1))
            return 1;
    }
    stack_require(L, name);
    return 1;
}

static int open_worker(lua_State *L)
{
    state_open(L);
    lua_register(L, "require", require_copy);
    lua_getglobal(L, "os");
    luaL_setfuncs(L, (const luaL_Reg[]){{"exit", refuse_exit}, {"setlocale", refuse_locale}, {NULL, NULL}}, 0);
    lua_getglobal(L, "math");
    lua_getfield(L, -1, "randomseed");
    lua_rawsetp(L, LUA_REGISTRYINDEX, &randomseed_key);
    lua_settop(L, 0);
    return stack_forward(L, "gpulua.api.inputs", "watch");
}

static status call_protected(lua_State *L, lua_CFunction function, void *data)
{
    lua_pushcfunction(L, function);
    lua_pushlightuserdata(L, data);
    status outcome = lua_pcall(L, 1, 0, 0) == LUA_OK
                         ? STATUS_OK
                         : FAIL("%s", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "a worker failed");
    lua_settop(L, 0);
    return outcome;
}

static status take_state(lua_State **L)
{
    pthread_mutex_lock(&pool_lock);
    *L = pooled ? pool[--pooled] : NULL;
    pthread_mutex_unlock(&pool_lock);
    if (*L)
        return STATUS_OK;
    *L = luaL_newstate();
    status outcome = *L ? call_protected(*L, open_worker, NULL) : FAIL("not enough memory for a worker");
    if (*L && outcome != STATUS_OK)
        lua_close(*L);
    return outcome;
}

/* Puts a state back in the pool, or closes it if the pool is full. It collects garbage first: an idle state never does,
   so its handles would keep their objects alive. */
static void return_state(lua_State *L)
{
    const char *const keys[] = {&worker_key, &refs_key, &outbox_key};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        lua_pushnil(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, keys[i]);
    }
    lua_gc(L, LUA_GCCOLLECT);
    pthread_mutex_lock(&pool_lock);
    bool kept = pooled < COUNT_OF(pool);
    if (kept)
        pool[pooled++] = L;
    pthread_mutex_unlock(&pool_lock);
    if (!kept)
        lua_close(L);
}

static status run_in_pooled_state(worker *current)
{
    lua_State *L;
    TRY(take_state(&L));
    session_share share;
    status outcome = session_join(current->job->counted, &share);
    if (outcome == STATUS_OK) {
        int slot = interrupt_register();
        lua_State *before = state_switch(L);
        scope *outer = scope_switch(current->job->within);
        outcome = call_protected(L, work, current);
        scope_switch(outer);
        state_switch(before);
        interrupt_unregister(slot);
        status left = session_leave(&share);
        outcome = outcome == STATUS_OK ? left : outcome;
    }
    return_state(L);
    return outcome;
}

void workers_run(int number, void *data)
{
    workers_job *job = data;
    if (job->failed || job->next >= job->count)
        return;
    worker current = {.job = job, .report = &job->reports[number]};
    tree_node *outer = recorder_current();
    recorder_switch(job->profiled);
    int outer_depth = depth;
    depth = job->depth;
    status outcome = RECORDED(run_in_pooled_state(&current), OP_WORKER, .number = number);
    depth = outer_depth;
    recorder_switch(outer);
    if (outcome != STATUS_OK) {
        job->failed = true;
        current.report->failure = memory_format("%s", status_message());
    }
    current.report->entries.size = current.complete;
}
