#include "cli/process.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "bind/bind.h"
#include "bind/state.h"
#include "cli/disk.h"
#include "cli/supervisor.h"

static int select_device(lua_State *L)
{
    lua_pushstring(L, device_select(luaL_checkstring(L, 1)) == STATUS_OK ? NULL : status_message());
    return 1;
}

static int inject(lua_State *L)
{
    lua_pushstring(L, door_inject(luaL_checkstring(L, 1)) == STATUS_OK ? NULL : status_message());
    return 1;
}

static int stop_listening(lua_State *L)
{
    state_pause(L);
    return 0;
}

/* Like xpcall with a traceback, and Ctrl-C interrupts it. */
static int run(lua_State *L)
{
    lua_pushcfunction(L, state_traceback);
    lua_insert(L, 1);
    interrupt_enlist();
    interrupt_install(state_notify);
    state_switch(L);
    int outcome = lua_pcall(L, lua_gettop(L) - 2, 0, 1);
    stop_listening(L);
    lua_pushboolean(L, outcome == LUA_OK);
    lua_insert(L, -2);
    return 2;
}

static int signal_received(lua_State *L)
{
    bind_push_known(L, interrupt_signal() ? interrupt_signal() : -1);
    return 1;
}

/* The script's finalizers run, but contexts are left to the operating system, which frees them sooner. While kernels
   may still be running, so are the libraries' exit handlers. */
static int leave(lua_State *L)
{
    int code = (int)luaL_checkinteger(L, 1);
    bool idle = lua_toboolean(L, 2);
    lua_close(L);
    if (fflush(NULL) != 0 || ferror(stdout)) {
        fputs("gpulua: some output could not be written\n", stderr);
        code = code ? code : 1;
    }
    if (idle)
        exit(code);
    _exit(code);
}

static const luaL_Reg functions[] = {
    {"select_device", select_device}, {"inject", inject}, {"run", run}, {"stop_listening", stop_listening},
    {"signal", signal_received},      {"exit", leave},    {NULL, NULL},
};

int process_open(lua_State *L)
{
    luaL_newlib(L, functions);
    luaL_setfuncs(L, supervisor_functions, 0);
    luaL_setfuncs(L, disk_functions, 0);
    return 1;
}
