#include "bind/args/texture_argument.h"

#include "core/kernel/module.h"
#include "core/memory/texture.h"

/* Describes the object that serves the first of these kinds of instruction. */
static const char *push_wanted(lua_State *L, uint32_t uses, texture_access given)
{
    static const char *const geometries[] = {"1Dfetch", "1D", "2D", "3D", "1DLayered", "2DLayered", "Cubemap"};
    int first = __builtin_ctz(uses);
    const texture_access wanted = {first / TEXTURE_RESULT_COUNT, first % TEXTURE_RESULT_COUNT};
    const char *geometry = geometries[wanted.geometry], *advice = "";
    if (wanted.result == TEXTURE_SURFACE)
        return lua_pushfstring(L, "a surface for the kernel's surf%sread or surf%swrite", geometry, geometry);
    if (wanted.geometry == TEXTURE_CUBEMAP)
        advice = ", which gpulua cannot make";
    else if (wanted.geometry == TEXTURE_FETCH && given.geometry == TEXTURE_1D)
        advice = ", so made with no filter, address, normalized or array";
    else if (wanted.geometry == TEXTURE_1D && given.geometry == TEXTURE_FETCH)
        advice = ", so made with a filter or an address";
    return lua_pushfstring(L, "a texture that gives %s to the kernel's tex%s%s",
                           wanted.result == TEXTURE_FLOATS ? "floats" : "integers", geometry, advice);
}

RARE object *texture_argument_check(lua_State *L, int index, const object *callee, const value_site *site, char *to)
{
    object *given = handle_object(L, index);
    if (!given || !texture_is(given))
        return NULL;
    if (object_closed(given) || given->context != callee->context)
        value_expected(L, index, site,
                       lua_pushfstring(L, "an open %s of the %s's context", given->class->name, callee->class->name));
    const texture_object *self = (texture_object *)given;
    const uint32_t *known =
        callee->class == &module_kernel_class ? ((const kernel *)callee)->entry->texture_uses : NULL;
    uint32_t uses = known ? known[site->index - 1] : 0;
    if (uses && !(uses & texture_access_bit(texture_access_of(self))))
        value_expected(L, index, site, push_wanted(L, uses, texture_access_of(self)));
    memcpy(to, &self->handle, sizeof self->handle);
    return given;
}
