/* What the Lua half needs from C, and scripts do not. */
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/threads.h"
#include "bind/bind.h"
#include "bind/types/body.h"
#include "bind/types/buffer.h"
#include "bind/types/module.h"
#include "bind/workers.h"
#include "compile/cache_limit.h"
#include "compile/compile.h"
#include "core/memory/buffer.h"
#include "core/memory/seeds.h"
#include "counters/names.h"

int bind_push_problem(lua_State *L, status outcome)
{
    lua_pushstring(L, outcome == STATUS_OK ? NULL : status_message());
    return 1;
}

static int fail(lua_State *L)
{
    check_fail(L, "%s", luaL_checkstring(L, 1));
}

static int describe(lua_State *L)
{
    check_describe(L, 1);
    return 1;
}

static int check_keys(lua_State *L)
{
    const char **keys = check_strings(L, 2, "keys", 64);
    luaL_checkstack(L, 80, NULL);
    check_options(L, 1, keys);
    return 0;
}

static int check_body(lua_State *L)
{
    body_check(L, 1, luaL_checkstring(L, 2));
    return 0;
}

static int hash_of(lua_State *L)
{
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    lua_pushstring(L, hash_format(hash_bytes(HASH_START, bytes, size)).digits);
    return 1;
}

/* Returns the script's folder. The first call with an argument sets it, and must come before any worker starts. */
static int script_folder(lua_State *L)
{
    static char *folder;
    if (!folder && lua_isstring(L, 1))
        folder = memory_format("%s", lua_tostring(L, 1));
    lua_pushstring(L, folder ? folder : ".");
    return 1;
}

/* Returns the events that --counters adds to every measurement, after adding any arguments to them. Add only before any
   worker starts. */
static int extra_counters(lua_State *L)
{
    static memory_strings names;
    for (int i = 1; i <= lua_gettop(L); i++) {
        memory_strings_add(&names, memory_format("%s", luaL_checkstring(L, i)));
        if (names_is_gpu(lua_tostring(L, i)))
            context_expect_counters();
    }
    stack_push_strings(L, names.items, names.count);
    return 1;
}

static int nvrtc_version(lua_State *L)
{
    char *version = compile_nvrtc_version();
    lua_pushstring(L, version);
    free(version);
    return 1;
}

static int limit_cache(lua_State *L)
{
    cache_limit_set((uint64_t)luaL_checkinteger(L, 1));
    return 0;
}

static int next_seed(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)seeds_next());
    return 1;
}

static int branch_seeds(lua_State *L)
{
    seeds_branch((uint64_t)luaL_checkinteger(L, 1), (uint64_t)luaL_checkinteger(L, 2));
    return 0;
}

static int seed_workers(lua_State *L)
{
    workers_set_seed(luaL_checkinteger(L, 1));
    return 0;
}

/* Frees what has been closed or collected, and returns how many objects still have a resource. */
static int release(lua_State *L)
{
    object_drain(false);
    lua_pushinteger(L, (lua_Integer)object_count());
    return 1;
}

static int allocated(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)buffer_total_allocated());
    return 1;
}

static int last_serial(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)object_last_serial());
    return 1;
}

/* Returns a handle's serial number, or nothing for another value. A buffer has that of the one which owns its memory,
   and a module's global has 0. */
static int serial_of(lua_State *L)
{
    const object *found = handle_object(L, 1);
    if (!found)
        return 0;
    if (found->class == &buffer_class && !object_closed(found))
        found = (const object *)buffer_allocation((const buffer *)found);
    lua_pushinteger(L, found ? (lua_Integer)found->serial : 0);
    return 1;
}

static int fault(lua_State *L)
{
    lua_pushstring(L, dispatch_first_fault());
    return 1;
}

static int in_body(lua_State *L)
{
    lua_pushboolean(L, scope_current != NULL);
    return 1;
}

static int cpus(lua_State *L)
{
    lua_pushinteger(L, threads_cpus());
    return 1;
}

static int host_name(lua_State *L)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    lua_pushstring(L, name);
    return 1;
}

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Returns the terminal cells that UTF-8 text takes. An unprintable character or an invalid byte counts as one. */
static int width(lua_State *L)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    pthread_once(&once, open_utf8_locale);
    locale_t before = uselocale(utf8_locale);
    lua_Integer cells = 0;
    for (size_t at = 0; at < size;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text + at, size - at, &(mbstate_t){0});
        bool decoded = length >= 1 && length <= 4 && character <= 0x10FFFF; /* glibc also decodes beyond Unicode */
        int own = decoded ? wcwidth(character) : -1;
        cells += own < 0 ? 1 : own;
        at += decoded ? length : 1;
    }
    uselocale(before);
    lua_pushinteger(L, cells);
    return 1;
}

static const luaL_Reg functions[] = {
    {"fail", fail},
    {"describe", describe},
    {"check_keys", check_keys},
    {"check_body", check_body},
    {"measure", bind_measure},
    {"pick_points", bind_pick_points},
    {"compile_host_function", bind_compile_host_function},
    {"hash", hash_of},
    {"script_folder", script_folder},
    {"extra_counters", extra_counters},
    {"digest", bind_digest},
    {"nvrtc_version", nvrtc_version},
    {"limit_cache", limit_cache},
    {"next_seed", next_seed},
    {"branch_seeds", branch_seeds},
    {"seed_workers", seed_workers},
    {"sync_all", bind_sync_all},
    {"release", release},
    {"allocated", allocated},
    {"last_serial", last_serial},
    {"serial_of", serial_of},
    {"fault", fault},
    {"in_body", in_body},
    {"members", handle_push_members},
    {"cpus", cpus},
    {"host_name", host_name},
    {"width", width},
    {"outbox", workers_outbox},
    {"json", bind_encode_json},
    {"from_json", bind_decode_json},
    {NULL, NULL},
};

int bind_open_native(lua_State *L)
{
    luaL_newlib(L, functions);
    luaL_setfuncs(L, bind_module_natives, 0);
    luaL_setfuncs(L, bind_file_natives, 0);
    luaL_setfuncs(L, bind_explain_natives, 0);
    luaL_setfuncs(L, bind_buffer_natives, 0);
    luaL_setfuncs(L, bind_recorded_memory_natives, 0);
    luaL_setfuncs(L, bind_recorded_launch_natives, 0);
    stack_set_string(L, "root", files_root());
    stack_set_string(L, "toolkit", *GPULUA_CUDA_VERSION ? GPULUA_CUDA_VERSION : NULL);
    return 1;
}
