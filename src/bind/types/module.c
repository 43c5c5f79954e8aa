#include "bind/types/module.h"

#include <stdlib.h>

#include "bind/args/stack.h"
#include "bind/args/value.h"
#include "compile/includes.h"
#include "compile/kernel_names.h"
#include "compile/tools/sass.h"
#include "core/kernel/module.h"

enum { MODULE_WEIGHT = 256 << 10, MAX_STRINGS = 1 << 16 };

compile_request bind_check_request(lua_State *L, int index)
{
    int key = check_options(L, index,
                            (const char *[]){"source", "file", "arch", "options", "kernels", "headers", "compiler",
                                             "has_unlisted_headers", NULL});
    const char *compiler = check_string_or(L, key + 6, "compiler", "");
    return (compile_request){
        .source = check_string(L, key, "source"),
        .file = check_string(L, key + 1, "file"),
        .arch = check_string_or(L, key + 2, "arch", NULL),
        .options = check_strings(L, key + 3, "options", MAX_STRINGS),
        .kernels = lua_isnil(L, key + 4) ? compile_all_kernels : check_strings(L, key + 4, "kernels", MAX_STRINGS),
        .headers = check_string_or(L, key + 5, "headers", NULL),
        .nvcc = strcmp(compiler, "nvcc") == 0,
        .nvrtc = strcmp(compiler, "nvrtc") == 0,
        .has_unlisted_headers = lua_toboolean(L, key + 7),
    };
}

static int compile_module(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    compile_request request = bind_check_request(L, 2);
    handle_finish(L, module_compile(owner, &request, handle_start(L)), MODULE_WEIGHT);
    const memory_strings *names = &((module *)handle_object(L, -1))->built.kernels;
    stack_push_strings(L, names->items, names->count);
    return 2;
}

static int load_module(lua_State *L)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    size_t size;
    const char *file = check_string(L, 2, "file"), *image = luaL_checklstring(L, 3, &size);
    return handle_finish(L, module_load(owner, file, image, size, handle_start(L)), MODULE_WEIGHT);
}

static int kernel_names(lua_State *L)
{
    memory_strings names = {0};
    check_status(L, module_kernel_names(handle_check(L, 1, &module_class, NULL), &names));
    stack_push_strings(L, names.items, names.count);
    memory_strings_free(&names);
    return 1;
}

static void push_cubin(lua_State *L, const compile_result *built)
{
    if (built->image && compile_is_cubin(built->image, built->size))
        lua_pushlstring(L, built->image, built->size);
    else
        lua_pushnil(L);
}

int bind_push_sass(lua_State *L, const char *cubin, size_t size, const char *symbol)
{
    char *text = NULL;
    if (!cubin)
        check_fail(L, "sass needs a cubin, and there is none on the host device, for a compute_ architecture, or from "
                      "a .ptx or .fatbin file");
    check_status(L, sass_of(cubin, size, symbol, &text));
    lua_pushstring(L, text);
    free(text);
    return 1;
}

static int sass(lua_State *L)
{
    size_t size = 0;
    const char *cubin = luaL_optlstring(L, 1, NULL, &size);
    return bind_push_sass(L, cubin, size, check_string_or(L, 2, "the kernel's name", NULL));
}

static int compile(lua_State *L)
{
    compile_request request = bind_check_request(L, 1);
    compile_result built;
    check_status(L, compile_source(&request, &built));
    push_cubin(L, &built);
    lua_pushstring(L, built.ptx);
    lua_pushstring(L, built.log);
    lua_newtable(L);
    for (size_t i = 0; i < built.symbols.count; i++)
        stack_set_string(L, built.kernels.items[i], built.symbols.items[i]);
    lua_pushstring(L, built.compiler);
    compile_free(&built);
    return 5;
}

static int find_includes(lua_State *L)
{
    const char *source = check_string(L, 1, "source");
    includes found = includes_find(source, check_strings(L, 2, "options", MAX_STRINGS), NULL);
    stack_push_strings(L, found.paths.items, found.paths.count);
    memory_strings_free(&found.paths);
    lua_pushboolean(L, !found.is_incomplete);
    return 2;
}

const luaL_Reg bind_module_natives[] = {{"compile", compile},
                                        {"includes", find_includes},
                                        {"compile_module", compile_module},
                                        {"load_module", load_module},
                                        {"kernel_names", kernel_names},
                                        {"sass", sass},
                                        {NULL, NULL}};

static module *self_of(lua_State *L)
{
    return handle_check(L, 1, &module_class, NULL);
}

static bool differ_only_in_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* Returns the module's own spelling of the name at `index`. Raises for one that leaves overloads to choose from. */
static const char *check_kernel_name(lua_State *L, int index, const module *self)
{
    const char *name = check_string(L, index, "the kernel's name"), *alike = NULL;
    const memory_strings *names = &self->built.kernels;
    for (size_t i = 0; i < names->count; i++)
        if (differ_only_in_blanks(names->items[i], name) && (!alike || strcmp(names->items[i], name) == 0))
            alike = names->items[i];
    if (alike)
        return alike;
    char *others = kernel_names_join(names, name);
    status outcome = *others ? FAIL("kernel '%s' of %s: the module calls it %s", name, self->file, others) : STATUS_OK;
    free(others);
    check_status(L, outcome);
    return name;
}

static int find_kernel(lua_State *L)
{
    module *self = self_of(L);
    const char *name = check_kernel_name(L, 2, self);
    int list = check_options(L, 3, (const char *[]){"params", NULL});
    size_t count = lua_isnil(L, list) ? 0 : check_list(L, list, "params", SIGNATURE_MAX_PARAMS);
    type *params[SIGNATURE_MAX_PARAMS];
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        params[i] = value_check_type(L, -1, "each of params");
        lua_pop(L, 1);
    }
    kernel **made = handle_start(L);
    return handle_finish(L, RECORDED(module_kernel(self, name, params, count, made), OP_KERNEL_LOOKUP, {name}), 0);
}

static int find_global(lua_State *L)
{
    check_no_options(L, 4, "global");
    module *self = self_of(L);
    const char *name = check_string(L, 2, "the global's name");
    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:$")])
        check_expected(L, 2, "the global's name", "a C++ name");
    type *of = lua_isnoneornil(L, 3) ? NULL : value_check_type(L, 3, "the element type");
    buffer **made = handle_start(L);
    return handle_finish(L, RECORDED(module_global(self, name, of, made), OP_GLOBAL_LOOKUP, {name}), 0);
}

enum { LOG, PTX, CUBIN, COMPILER };
static const char *const fields[] = {"log", "ptx", "cubin", "compiler", "context", NULL};

static void field(lua_State *L, object *base, int which)
{
    const compile_result *built = &((module *)base)->built;
    if (which == CUBIN)
        push_cubin(L, built);
    else if (which == COMPILER)
        lua_pushstring(L, built->compiler);
    else if (which == LOG)
        lua_pushstring(L, built->log ? built->log : "");
    else
        lua_pushstring(L, built->ptx && *built->ptx ? built->ptx : NULL);
}

static void describe(lua_State *L, object *base)
{
    lua_pushfstring(L, "module %s on %s", ((module *)base)->file, context_of(base)->device->id);
}

static const luaL_Reg methods[] = {{"kernel", find_kernel}, {"global", find_global}, {NULL, NULL}};

const handle_type bind_module = {
    .class = &module_class, .methods = methods, .fields = fields, .field = field, .describe = describe};
