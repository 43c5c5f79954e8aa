#include "bind/state.h"

#include <lualib.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "bind/bind.h"
#include "bind/library.h"
#include "bind/marshal/named.h"
#include "bind/site.h"

/* After Ctrl-C, "interrupted" is raised again and again. These limit the gap, which is enough for a __close handler to
   clean up. The time limit is for a loop of few but slow calls. */
enum { INSTRUCTIONS_ALLOWED = 10000, SECONDS_ALLOWED = 1 };

static _Thread_local lua_State *volatile running;
static _Thread_local volatile double raise_by;
static const char catchers_key; /* the registry's set of the functions that catch errors */

/* Raises "interrupted" when either limit is reached, and whenever a function that catches errors returns, so that a
   retry loop cannot swallow the interruption. */
static void on_hook(lua_State *L, lua_Debug *event)
{
    if (event->event == LUA_HOOKRET && clock_now() < raise_by) {
        lua_rawgetp(L, LUA_REGISTRYINDEX, &catchers_key);
        lua_getinfo(L, "f", event);
        bool caught = lua_rawget(L, -2) != LUA_TNIL;
        lua_pop(L, 2);
        if (!caught)
            return;
    }
    raise_by = clock_now() + SECONDS_ALLOWED;
    check_fail(L, "interrupted");
}

void state_notify(void)
{
    lua_State *L = running;
    if (!L)
        return;
    if (lua_gethook(L) != on_hook)
        raise_by = clock_now() + SECONDS_ALLOWED;
    lua_sethook(L, on_hook, LUA_MASKRET | LUA_MASKCOUNT, INSTRUCTIONS_ALLOWED);
}

lua_State *state_switch(lua_State *L)
{
    lua_State *before = running;
    running = L;
    if (interrupt_signal())
        state_notify();
    return before;
}

lua_State *state_pause(lua_State *L)
{
    lua_State *before = state_switch(NULL);
    if (lua_gethook(L) == on_hook)
        lua_sethook(L, NULL, 0, 0);
    return before;
}

/* Calls upvalue 1, which resumes the coroutine, and records that coroutine as running meanwhile. A hook belongs to one
   coroutine, so state_notify must know which one runs. */
static int call_as(lua_State *L, lua_State *coroutine)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_State *before = state_switch(coroutine);
    int outcome = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    state_switch(before);
    return outcome == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int resume(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTHREAD);
    return call_as(L, lua_tothread(L, 1));
}

static int resume_wrapped(lua_State *L)
{
    return call_as(L, lua_tothread(L, lua_upvalueindex(2)));
}

static int wrap(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    lua_getupvalue(L, -1, 1);
    lua_pushcclosure(L, resume_wrapped, 2);
    return 1;
}

/* Wraps coroutine.wrap and coroutine.resume in call_as, and stores the set of resume, pcall and xpcall for on_hook. */
static void watch_catchers(lua_State *L)
{
    lua_getglobal(L, "coroutine");
    lua_getfield(L, -1, "wrap");
    lua_pushcclosure(L, wrap, 1);
    lua_setfield(L, -2, "wrap");
    lua_getfield(L, -1, "resume");
    lua_pushcclosure(L, resume, 1);
    lua_setfield(L, -2, "resume");
    lua_newtable(L);
    lua_getfield(L, -2, "resume");
    lua_getglobal(L, "pcall");
    lua_getglobal(L, "xpcall");
    for (int table = -5; table < -2; table++) {
        lua_pushboolean(L, true);
        lua_rawset(L, table);
    }
    lua_rawsetp(L, LUA_REGISTRYINDEX, &catchers_key);
}

/* Returns whether a finalizer is running: lua_gc then refuses every request. */
static bool is_finalizing(void)
{
    return running && lua_gc(running, LUA_GCISRUNNING) < 0;
}

HOT static const tree_site *locate(void)
{
    return running ? site_find(running) : NULL;
}

void state_install_callbacks(void)
{
    recorder_locate = locate;
    scope_finalizing = is_finalizing;
}

int state_open(lua_State *L)
{
    luaL_openlibs(L);
    watch_catchers(L);
    luaL_requiref(L, "gpulua.native", bind_open_native, false);
    luaL_requiref(L, "gpulua.recorder", bind_open_recorder, false);
    luaL_requiref(L, "gpulua", bind_open_gpulua, false);
    lua_setglobal(L, "gpu");
    /* This comes before library_open copies the globals. Otherwise `require` could get its name from that copy, and a
       worker would find the original under that name and not its own replacement. */
    named_open(L);
    library_open(L);
    return 0;
}

int state_traceback(lua_State *L)
{
    static const char own[] = "/lua/gpulua/";
    if (lua_type(L, 1) != LUA_TSTRING)
        return 1;
    luaL_traceback(L, L, NULL, 1);
    luaL_Buffer text;
    const char *line = lua_tostring(L, -1);
    luaL_buffinit(L, &text);
    lua_pushvalue(L, 1);
    luaL_addvalue(&text);
    size_t kept = luaL_bufflen(&text);
    for (size_t length; *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        if (memmem(line, strcspn(line, ":"), own, strlen(own)))
            continue;
        luaL_addchar(&text, '\n');
        luaL_addlstring(&text, line, length);
        if (strncmp(line, "\t[C]", 4) != 0)
            kept = luaL_bufflen(&text);
    }
    luaL_buffsub(&text, luaL_bufflen(&text) - kept); /* drop the C frames below the script */
    luaL_pushresult(&text);
    return 1;
}
