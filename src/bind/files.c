/* The functions of gpulua.native that deal with files. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/draft.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/scratch.h"
#include "bind/bind.h"

/* Pushes a string, and frees it. */
static int push_owned(lua_State *L, char *text)
{
    lua_pushstring(L, text);
    free(text);
    return 1;
}

static int real_path(lua_State *L)
{
    char path[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), path));
    return 1;
}

static int resolve(lua_State *L)
{
    return push_owned(L, files_resolve(luaL_checkstring(L, 1)));
}

static int expand(lua_State *L)
{
    return push_owned(L, files_expand(luaL_checkstring(L, 1)));
}

static void push_time(lua_State *L, struct timespec time)
{
    uint64_t nanoseconds = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec; /* a far date wraps around */
    lua_pushinteger(L, (lua_Integer)nanoseconds);
}

static FILE *file_at(lua_State *L, int index)
{
    return ((luaL_Stream *)luaL_checkudata(L, index, LUA_FILEHANDLE))->f;
}

/* Takes a path or an open file. Returns its device and inode, its size and its time; or nothing unless it is a regular
   file. */
static int stat_file(lua_State *L)
{
    struct stat about;
    int failed = lua_isstring(L, 1) ? stat(lua_tostring(L, 1), &about) : fstat(fileno(file_at(L, 1)), &about);
    if (failed || !S_ISREG(about.st_mode))
        return 0;
    lua_pushfstring(L, "%I:%I", (lua_Integer)about.st_dev, (lua_Integer)about.st_ino);
    lua_pushinteger(L, about.st_size);
    push_time(L, about.st_mtim);
    return 3;
}

/* Returns the time that a file would get if it were written now. */
static int file_time(lua_State *L)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    push_time(L, now);
    return 1;
}

/* Returns the hash_words of the rest of an open file, or nothing if it cannot be read. */
static int hash_file(lua_State *L)
{
    char bytes[1 << 16];
    FILE *file = file_at(L, 1);
    hash sum = HASH_START;
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)); check_status(L, interrupt_check()))
        sum = hash_words(sum, bytes, size);
    lua_pushstring(L, ferror(file) ? NULL : hash_format(sum).digits);
    return 1;
}

/* Returns the value on top of the stack, or after a failure nil and the message. */
static int value_or_problem(lua_State *L, status outcome)
{
    if (outcome == STATUS_OK)
        return 1;
    lua_pushnil(L);
    lua_pushstring(L, status_message());
    return 2;
}

/* Pushes a zeroed userdata with those methods. The first of them is also its finalizer. */
static void *push_resource(lua_State *L, size_t size, const char *name, const luaL_Reg *methods)
{
    void *self = memset(lua_newuserdatauv(L, size, 0), 0, size);
    if (luaL_newmetatable(L, name)) {
        luaL_setfuncs(L, methods, 0);
        luaL_setfuncs(L, (const luaL_Reg[]){{"__gc", methods->func}, {"__close", methods->func}, {NULL, NULL}}, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
    return self;
}

static draft *draft_at(lua_State *L)
{
    return luaL_checkudata(L, 1, "gpulua.draft");
}

static int close_draft(lua_State *L)
{
    draft_close(draft_at(L));
    return 0;
}

static int write_draft(lua_State *L)
{
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    return bind_push_problem(L, draft_write(draft_at(L), bytes, size));
}

static int commit_draft(lua_State *L)
{
    return bind_push_problem(L, draft_commit(draft_at(L), luaL_optstring(L, 2, NULL)));
}

static int draft_descriptor(lua_State *L)
{
    lua_pushinteger(L, draft_at(L)->descriptor);
    return 1;
}

static int new_draft(lua_State *L)
{
    static const luaL_Reg methods[] = {{"close", close_draft},
                                       {"write", write_draft},
                                       {"commit", commit_draft},
                                       {"descriptor", draft_descriptor},
                                       {NULL, NULL}};
    const char *target = luaL_checkstring(L, 1);
    return value_or_problem(L, draft_open(push_resource(L, sizeof(draft), "gpulua.draft", methods), target));
}

static int close_scratch(lua_State *L)
{
    scratch_close(luaL_checkudata(L, 1, "gpulua.scratch"));
    return 0;
}

static int scratch_path(lua_State *L)
{
    lua_pushstring(L, ((scratch *)luaL_checkudata(L, 1, "gpulua.scratch"))->path);
    return 1;
}

static int new_scratch(lua_State *L)
{
    static const luaL_Reg methods[] = {{"close", close_scratch}, {"path", scratch_path}, {NULL, NULL}};
    return value_or_problem(L, scratch_open(push_resource(L, sizeof(scratch), "gpulua.scratch", methods)));
}

static int remove_abandoned(lua_State *L)
{
    scratch_remove_abandoned();
    return 0;
}

/* Returns whether --overwrite was given. An argument sets that, and must come before any worker starts. */
static int may_overwrite(lua_State *L)
{
    static bool given;
    if (lua_toboolean(L, 1))
        given = true;
    lua_pushboolean(L, given);
    return 1;
}

static int find_program(lua_State *L)
{
    char *path = files_find_program(luaL_checkstring(L, 1));
    lua_pushstring(L, path);
    free(path);
    return 1;
}

const luaL_Reg bind_file_natives[] = {
    {"find_program", find_program},
    {"real_path", real_path},
    {"resolve", resolve},
    {"expand", expand},
    {"stat", stat_file},
    {"file_time", file_time},
    {"hash_file", hash_file},
    {"draft", new_draft},
    {"scratch", new_scratch},
    {"remove_abandoned", remove_abandoned},
    {"may_overwrite", may_overwrite},
    {NULL, NULL},
};
