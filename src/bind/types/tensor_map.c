#include "core/memory/tensor_map.h"

#include "bind/types/buffer.h"
#include "bind/types/types.h"

static void check_box(lua_State *L, int index, int rank, uint32_t *box)
{
    bool listed = lua_istable(L, index);
    if (listed ? check_list(L, index, "box", BACKEND_TENSOR_RANK) != (size_t)rank : rank > 1)
        check_fail(L, "box must be a list of %d extent%s, one for each dimension of the buffer", rank,
                   rank > 1 ? "s" : "");
    for (int i = 0; i < rank; i++) {
        if (listed)
            lua_rawgeti(L, index, rank - i);
        box[i] = (uint32_t)check_integer(L, listed ? -1 : index, "each extent of box", 1, TENSOR_MAP_MAX_BOX);
    }
}

/* Reads a size of 0, `min`, 2 * `min` or 4 * `min` bytes: as a number, or as CUDA spells it, such as "none" or
   "64B". */
static unsigned check_bytes(lua_State *L, int index, const char *what, int min)
{
    const char *text = lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : "";
    if (lua_isnil(L, index) || strcmp(text, "none") == 0)
        return 0;
    for (int bytes = 0; bytes <= 4 * min; bytes += bytes ? bytes : min)
        if (lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) == bytes
                                              : strcmp(text, lua_pushfstring(L, "%dB", bytes)) == 0)
            return (unsigned)bytes;
    check_expected(L, index, what, lua_pushfstring(L, "0, %d, %d or %d (bytes)", min, 2 * min, 4 * min));
}

int bind_buffer_tensor_map(lua_State *L)
{
    enum { BOX, SWIZZLE, L2_PROMOTION, FILL };
    buffer *of = handle_check(L, 1, &buffer_class, NULL);
    luaL_checkstack(L, 32, NULL);
    int option = check_options(L, 2, (const char *[]){"box", "swizzle", "l2_promotion", "fill", NULL});
    check_status(L, tensor_map_check(of));
    backend_tensor wanted = {0};
    check_box(L, option + BOX, of->shape.rank, wanted.box);
    wanted.swizzle = check_bytes(L, option + SWIZZLE, "swizzle", 32);
    wanted.l2_promotion = check_bytes(L, option + L2_PROMOTION, "l2_promotion", 64);
    wanted.fill_nan = check_choice_or(L, option + FILL, "fill", (const char *[]){"zero", "nan", NULL}, 0);
    return handle_finish(L, tensor_map_new(of, wanted, handle_start(L)), 0);
}

static void describe(lua_State *L, object *base)
{
    const tensor_map *self = (tensor_map *)base;
    lua_pushliteral(L, "tensor map with boxes of ");
    for (unsigned i = self->tensor.rank; i-- > 0;) {
        lua_pushfstring(L, i ? "%dx" : "%d in ", (int)self->tensor.box[i]);
        lua_concat(L, 2);
    }
    bind_buffer.describe(L, &self->of->base);
    lua_concat(L, 2);
}

static const char *const fields[] = {"context", NULL};

const handle_type bind_tensor_map = {.class = &tensor_map_class, .fields = fields, .describe = describe};
