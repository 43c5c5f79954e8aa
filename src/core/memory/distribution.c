#include "core/memory/distribution.h"

#include <float.h>
#include <inttypes.h>
#include <sys/param.h>

/* Fewer would give a short list only some of its permutations. */
enum { MIN_HALF_BITS = 4 };

static int bit_width(uint64_t number)
{
    return number ? 64 - __builtin_clzll(number) : 0;
}

distribution_range distribution_whole_numbers(scalar code)
{
    if (code >= SCALAR_F16)
        return (distribution_range){-(2ULL << elements_digits(code)), 2ULL << elements_digits(code)};
    uint64_t ones = UINT64_MAX >> (64 - 8 * elements_size(code));
    return code < SCALAR_U8 ? (distribution_range){~(ones >> 1), ones >> 1} : (distribution_range){0, ones};
}

/* Returns the type's largest value that a double holds too. */
static double largest(scalar code)
{
    if (code < SCALAR_F16)
        return floor(nextafter(ldexp(1, bit_width(distribution_whole_numbers(code).max)), 0));
    return elements_decode(code, elements_encode(code, INFINITY) - 1);
}

static status set_range(scalar code, distribution_range range, distribution *made)
{
    if (code == SCALAR_U64 && range.min > range.max)
        return FAIL("min must not be above max, got %" PRIu64 " and %" PRIu64, range.min, range.max);
    if (code != SCALAR_U64 && (int64_t)range.min > (int64_t)range.max)
        return FAIL("min must not be above max, got %" PRId64 " and %" PRId64, (int64_t)range.min, (int64_t)range.max);
    made->first = range.min;
    made->span = range.max - range.min;
    made->mask = made->span ? UINT64_MAX >> __builtin_clzll(made->span) : 0;
    return STATUS_OK;
}

status distribution_of_integers(scalar code, distribution_range range, distribution *made)
{
    distribution_range all = distribution_whole_numbers(code);
    bool is_default = range.min == all.min && range.max == all.max;
    *made = (distribution){.kind = is_default ? DISTRIBUTION_DEFAULT : DISTRIBUTION_UNIFORM};
    return set_range(code, range, made);
}

/* Whether the type has a value in [min, max). The lowest such is the one nearest to `min`, or a neighbour of that. */
static bool has_value(scalar code, double min, double max)
{
    for (uint64_t bits = elements_encode(code, min) - 1, tries = 0; tries < 3; bits++, tries++)
        if (elements_decode(code, bits) >= min && elements_decode(code, bits) < max)
            return true;
    return false;
}

status distribution_of_floats(scalar code, double min, double max, distribution *made)
{
    const char *name = type_of_scalar(code)->name;
    if (min >= max)
        return FAIL("min must be below max, got %g and %g", min, max);
    if (min < -largest(code) || max > largest(code))
        return FAIL("min and max must be within the range of %s, which ends at %.9g, got %.9g and %.9g", name,
                    largest(code), min, max);
    if (!has_value(code, min, max))
        return FAIL("%s has no value from min (%.17g) to below max (%.17g)", name, min, max);
    *made = (distribution){min == 0 && max == 1 ? DISTRIBUTION_DEFAULT : DISTRIBUTION_UNIFORM, .min = min, .max = max};
    return STATUS_OK;
}

status distribution_of_normal(scalar code, double mean, double stddev, distribution *made)
{
    double max = largest(code);
    double min = code >= SCALAR_F16 ? -max : (double)(int64_t)distribution_whole_numbers(code).min;
    if (mean < min || mean > max)
        return FAIL("mean must be within the range of %s, got %g", type_of_scalar(code)->name, mean);
    if (stddev < 0)
        return FAIL("stddev must be at least 0, got %g", stddev);
    *made = (distribution){DISTRIBUTION_NORMAL, .min = min, .max = max, .mean = mean, .stddev = stddev};
    return STATUS_OK;
}

/* Returns 2 ^ -exponent as a product of square roots. The last bit of exp2 may differ between C libraries. */
static double power_of_half(double exponent)
{
    double whole, fraction = modf(exponent, &whole), root = 0.5, product = 1;
    for (int i = 0; i < DBL_MANT_DIG; i++) {
        double bit;
        fraction = modf(2 * fraction, &bit);
        root = sqrt(root);
        product *= bit == 1 ? root : 1;
    }
    return ldexp(product, -(int)fmin(whole, 2 * DBL_MAX_EXP));
}

status distribution_of_zipf(scalar code, distribution_range range, double exponent, distribution *made)
{
    if (exponent < 0)
        return FAIL("exponent must be at least 0, got %g", exponent);
    *made = (distribution){DISTRIBUTION_ZIPF, .exponent = exponent, .ratio = 2 * power_of_half(exponent)};
    TRY(set_range(code, range, made));
    made->groups = made->span == UINT64_MAX ? 64 : bit_width(made->span + 1);
    for (int i = 0; i < made->groups; i++)
        made->total_weight = made->total_weight * made->ratio + 1;
    return STATUS_OK;
}

status distribution_of_permutation(scalar code, size_t count, distribution *made)
{
    uint64_t span = count ? count - 1 : 0, max = distribution_whole_numbers(code).max;
    if (span > max)
        return FAIL("a permutation of %zu elements has the values 0 to %" PRIu64
                    ", but %s holds every whole number only up to %" PRIu64,
                    count, span, type_of_scalar(code)->name, max);
    int half_bits = (bit_width(span) + 1) / 2;
    *made = (distribution){DISTRIBUTION_PERMUTATION, .span = span, .half_bits = MAX(half_bits, MIN_HALF_BITS)};
    return STATUS_OK;
}
