/* Opens a Lua state and hands the command line to gpulua.cli.main. */
#include <signal.h>
#include <stdio.h>

#include "bind/bind.h"
#include "bind/state.h"
#include "cli/editor.h"
#include "cli/process.h"

static int protected_main(lua_State *L)
{
    char **words = lua_touserdata(L, 1);
    state_install_callbacks();
    state_open(L);
    luaL_requiref(L, "gpulua.process", process_open, false);
    luaL_requiref(L, "gpulua.editor", editor_open, false);
    lua_settop(L, 0);
    lua_newtable(L);
    for (int i = 0; words[i]; i++) {
        lua_pushstring(L, words[i]);
        lua_rawseti(L, 1, i);
    }
    return stack_forward(L, "gpulua.cli.main", "main");
}

int main(int count, char **words)
{
    /* Flush each line, so that output appears at once in a batch job's log too, and survives a crash. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is then an error like a full disk */
    lua_State *L = luaL_newstate();
    if (!L)
        return 1;
    lua_pushcfunction(L, protected_main);
    lua_pushlightuserdata(L, words);
    int code = 1;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        code = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "gpulua: %s\n", luaL_tolstring(L, -1, NULL));
    lua_close(L);
    return code;
}
