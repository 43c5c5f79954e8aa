/* Textures and surfaces. */
#include "core/memory/texture.h"

#include "bind/types/types.h"
#include "core/graph/array_observer.h"

enum { CHANNELS, LAYERED, FILTER, ADDRESS, NORMALIZED, AS_FLOAT, ARRAY };

static bool boolean_or(lua_State *L, int index, const char *what, bool otherwise)
{
    return lua_isnil(L, index) ? otherwise : check_boolean(L, index, what);
}

static void read_sampling(lua_State *L, int option, texture_request *request)
{
    static const char *const modes[] = {"clamp", "wrap", "mirror", "border", NULL}; /* by backend_addressing */
    request->interpolates = check_choice_or(L, option + FILTER, "filter", (const char *[]){"point", "linear", NULL}, 0);
    request->addressing = (backend_addressing)check_choice_or(L, option + ADDRESS, "address", modes, BACKEND_CLAMP);
    bool repeats = request->addressing == BACKEND_WRAP || request->addressing == BACKEND_MIRROR;
    request->normalized = boolean_or(L, option + NORMALIZED, "normalized", repeats);
    request->as_float = boolean_or(L, option + AS_FLOAT, "as_float", request->interpolates);
    request->sampled = !lua_isnil(L, option + FILTER) || !lua_isnil(L, option + ADDRESS) || request->normalized;
    if (!lua_isnil(L, option + ARRAY))
        request->memory = check_boolean(L, option + ARRAY, "array") ? TEXTURE_ARRAY : TEXTURE_OWN_MEMORY;
}

static int make(lua_State *L, const char *const *keys, bool surface)
{
    context *owner = handle_check(L, 1, &context_class, NULL);
    buffer *of = handle_check(L, 2, &buffer_class, "the buffer");
    int option = check_options(L, 3, keys);
    texture_request request = {.surface = surface};
    request.channels = (unsigned)check_integer_or(L, option + CHANNELS, "channels", 1, 4, 0);
    request.layered = check_boolean(L, option + LAYERED, "layered");
    if (!surface)
        read_sampling(L, option, &request);
    array_observer_install();
    texture_object **made = handle_start(L);
    status outcome = texture_new(owner, of, &request, made);
    return handle_finish(L, outcome, outcome == STATUS_OK && (*made)->array ? of->bytes : 0);
}

int bind_context_texture(lua_State *L)
{
    return make(L,
                (const char *[]){"channels", "layered", "filter", "address", "normalized", "as_float", "array", NULL},
                false);
}

int bind_context_surface(lua_State *L)
{
    return make(L, (const char *[]){"channels", "layered", NULL}, true);
}

static void describe(lua_State *L, object *base)
{
    const backend_texture *native = &((texture_object *)base)->native;
    lua_pushfstring(L, "%dD %s%s%s over ", (int)native->image.rank, native->image.layered ? "layered " : "",
                    base->class->name,
                    native->surface    ? ""
                    : native->as_float ? " of floats"
                                       : " of integers");
    bind_buffer.describe(L, &((texture_object *)base)->of->base);
    lua_concat(L, 2);
}

static void field(lua_State *L, object *base, int which)
{
    lua_pushboolean(L, ((texture_object *)base)->array != NULL);
}

static const char *const fields[] = {"array", "context", NULL};

const handle_type bind_texture = {.class = &texture_class, .fields = fields, .field = field, .describe = describe};
const handle_type bind_surface = {.class = &texture_surface_class, .fields = fields + 1, .describe = describe};
