#include "cli/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

/* Returns "file", "folder" or "other", or nil if nothing is there. */
static int path_kind(lua_State *L)
{
    struct stat about;
    if (stat(luaL_checkstring(L, 1), &about) != 0)
        return 0;
    lua_pushstring(L, S_ISREG(about.st_mode) ? "file" : S_ISDIR(about.st_mode) ? "folder" : "other");
    return 1;
}

static int is_pipe(lua_State *L)
{
    struct stat about;
    lua_pushboolean(L,
                    stat(luaL_checkstring(L, 1), &about) == 0 && (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode)));
    return 1;
}

static int list_folder(lua_State *L)
{
    struct dirent **entries = NULL;
    int count = scandir(luaL_checkstring(L, 1), &entries, NULL, alphasort);
    lua_newtable(L);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, entries[i]->d_name);
        lua_rawseti(L, -2, i + 1);
        free(entries[i]);
    }
    free(entries);
    return 1;
}

static int make_folders(lua_State *L)
{
    files_make_folders(luaL_checkstring(L, 1), lua_toboolean(L, 2) ? 0700 : 0777);
    return 0;
}

static int remove_tree(lua_State *L)
{
    files_remove_tree(luaL_checkstring(L, 1));
    return 0;
}

/* Sets the mask of the permissions that new files do not get. */
static int set_umask(lua_State *L)
{
    umask((mode_t)luaL_checkinteger(L, 1));
    return 0;
}

static int descriptor(lua_State *L)
{
    return fileno(((luaL_Stream *)luaL_checkudata(L, 1, LUA_FILEHANDLE))->f);
}

/* Locks a file for writing, and returns false if another process has it locked. A forked child does not inherit the
   lock, so the lock ends with the parent. */
static int lock(lua_State *L)
{
    struct flock whole = {.l_type = F_WRLCK};
    fcntl(descriptor(L), F_SETFD, FD_CLOEXEC);
    lua_pushboolean(L, fcntl(descriptor(L), F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES));
    return 1;
}

static int truncate_to(lua_State *L)
{
    return luaL_fileresult(L, ftruncate(descriptor(L), (off_t)luaL_checkinteger(L, 2)) == 0, NULL);
}

/* Returns a terminal's width in columns, which is 0 if unknown; or nil if the file is not a terminal. */
static int terminal_width(lua_State *L)
{
    struct winsize size;
    if (ioctl(descriptor(L), TIOCGWINSZ, &size) != 0)
        return 0;
    lua_pushinteger(L, size.ws_col);
    return 1;
}

const luaL_Reg disk_functions[] = {
    {"path_kind", path_kind},
    {"is_pipe", is_pipe},
    {"list_folder", list_folder},
    {"make_folders", make_folders},
    {"lock", lock},
    {"truncate", truncate_to},
    {"terminal_width", terminal_width},
    {"remove_tree", remove_tree},
    {"umask", set_umask},
    {NULL, NULL},
};
