/* buffer:random. */
#include <sys/param.h>

#include "bind/types/buffer.h"
#include "core/capture.h"
#include "core/memory/data.h"
#include "core/memory/distribution.h"
#include "core/memory/seeds.h"

/* The stack positions of the arguments, and of the options' values after them. */
enum { SELF = 1, SEED, OPTIONS, STREAM, DISTRIBUTION, LOWEST, HIGHEST, MEAN, STDDEV, EXPONENT };
static const char *const keys[] = {"stream", "distribution", "min", "max", "mean", "stddev", "exponent", NULL};

enum { UNIFORM, NORMAL, ZIPF, PERMUTATION };
static const char *const names[] = {"uniform", "normal", "zipf", "permutation", NULL};
static const struct {
    unsigned positions; /* a bit for each of its parameters */
    const char *text;
} parameters[] = {
    {1 << LOWEST | 1 << HIGHEST, "min and max"},
    {1 << MEAN | 1 << STDDEV, "mean and stddev"},
    {1 << LOWEST | 1 << HIGHEST | 1 << EXPONENT, "min, max and exponent"},
    {0, "no parameters"},
};

/* Returns whether any parameter is given, and raises for one that the distribution lacks. */
static bool check_parameters(lua_State *L, int kind)
{
    bool any = false;
    for (int at = LOWEST; at <= EXPONENT; at++) {
        any |= !lua_isnil(L, at);
        if (!lua_isnil(L, at) && !(parameters[kind].positions >> at & 1))
            check_fail(L, "%s does not apply to the distribution \"%s\", which takes %s", keys[at - STREAM],
                       names[kind], parameters[kind].text);
    }
    return any;
}

static double check_real(lua_State *L, int at, double otherwise)
{
    if (lua_isnil(L, at))
        return otherwise;
    if (lua_type(L, at) != LUA_TNUMBER || !isfinite(lua_tonumber(L, at)))
        check_expected(L, at, keys[at - STREAM], "a finite number");
    return lua_tonumber(L, at);
}

static uint64_t check_whole(lua_State *L, int at, scalar code, uint64_t otherwise)
{
    if (lua_isnil(L, at))
        return otherwise;
    if (code < SCALAR_F16)
        return value_scalar(L, at, code, false, &(value_site){.name = keys[at - STREAM]});
    distribution_range all = distribution_whole_numbers(code);
    return (uint64_t)check_integer(L, at, keys[at - STREAM], (lua_Integer)all.min, (lua_Integer)all.max);
}

static status check_uniform(lua_State *L, scalar code, distribution *made)
{
    if (code >= SCALAR_F16) {
        double min = check_real(L, LOWEST, 0);
        return distribution_of_floats(code, min, check_real(L, HIGHEST, 1), made);
    }
    distribution_range range = distribution_whole_numbers(code);
    range.min = check_whole(L, LOWEST, code, range.min);
    range.max = check_whole(L, HIGHEST, code, range.max);
    return distribution_of_integers(code, range, made);
}

/* By default there are as many values as elements, if the type has that many. */
static status check_zipf(lua_State *L, scalar code, size_t count, distribution *made)
{
    uint64_t min = check_whole(L, LOWEST, code, 0), room = distribution_whole_numbers(code).max - min;
    uint64_t max = check_whole(L, HIGHEST, code, min + MIN(room, count ? count - 1 : 0));
    return distribution_of_zipf(code, (distribution_range){min, max}, check_real(L, EXPONENT, 1), made);
}

/* `found` has the first leaf. Fails at a pointer, and at a leaf of another type. */
static status note_leaf(const type *leaf, size_t offset, size_t length, void *found)
{
    const type **first = found;
    *first = *first ? *first : leaf;
    return leaf == *first && leaf->kind == TYPE_SCALAR
               ? STATUS_OK
               : FAIL("a distribution needs elements that are numbers, or vectors or structs of one type of number");
}

static status check_distribution(lua_State *L, const buffer *self, distribution *made)
{
    int kind = check_choice_or(L, DISTRIBUTION, "distribution", names, UNIFORM);
    if (!check_parameters(L, kind) && kind == UNIFORM)
        return STATUS_OK;
    const type *leaf = NULL;
    TRY(type_visit(self->type, 0, note_leaf, (void *)&leaf));
    scalar code = (scalar)leaf->code;
    if (kind == UNIFORM)
        return check_uniform(L, code, made);
    if (kind == ZIPF)
        return check_zipf(L, code, self->count, made);
    if (kind == PERMUTATION)
        return leaf == self->type ? distribution_of_permutation(code, self->count, made)
                                  : FAIL("a permutation needs elements that are numbers, not %s", self->type->name);
    double mean = check_real(L, MEAN, 0);
    return distribution_of_normal(code, mean, check_real(L, STDDEV, 1), made);
}

int bind_buffer_random(lua_State *L)
{
    buffer *self = handle_check(L, SELF, &buffer_class, NULL);
    lua_settop(L, OPTIONS);
    if (lua_istable(L, SEED))
        check_fail(L, "random takes a seed, or nil, before its options");
    uint64_t seed = (uint64_t)check_integer_or(L, SEED, "the seed", LUA_MININTEGER, LUA_MAXINTEGER, 0);
    check_options(L, OPTIONS, keys);
    stream *on = handle_check_or_nil(L, STREAM, &stream_class, "stream");
    distribution drawn_from = {0};
    check_status(L, check_distribution(L, self, &drawn_from));
    seed = lua_isnil(L, SEED) ? seeds_next() : seed;
    check_status(
        L, RECORDED_WORK(data_random(self, seed, &drawn_from, on), OP_RANDOM, {self->name}, .bytes = self->bytes));
    lua_settop(L, SELF);
    return 1;
}
