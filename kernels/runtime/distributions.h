/* The random value at an index, for each distribution of buffer:random. Every device must give the same bits, so this
   uses only operations that IEEE 754 rounds exactly: no maths library, and no fused multiply-add. */
#pragma once

#include "scalars.h"

/* GCC fuses nothing under -std=c11, and the GPU's build has --fmad=false. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#endif

typedef enum {
    DISTRIBUTION_DEFAULT, /* floats in [0, 1), and integers over their whole range */
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_NORMAL,
    DISTRIBUTION_ZIPF,
    DISTRIBUTION_PERMUTATION
} distribution_kind;

typedef struct {
    distribution_kind kind;
    /* Whole numbers run from `first` to `first + span`, in two's complement. `mask` has ones up to the span's highest.
     */
    uint64_t first, span, mask;
    /* Uniform floats lie in [min, max). Normal values are clamped to [min, max]. */
    double min, max;
    double mean, stddev;
    /* Zipf's ranks are in groups: 1, 2 to 3, 4 to 7, and so on. Each group weighs `ratio` times the one before. */
    double exponent, ratio, total_weight;
    int groups;
    int half_bits; /* of the indices that a permutation shuffles */
} distribution;

/* Output `index` of Steele, Lea and Flood's SplitMix64 generator. */
ELEMENTS_FUNCTION uint64_t elements_mix(uint64_t seed, uint64_t index)
{
    uint64_t x = seed + (index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Returns a multiple of 2^-53 in [0, 1). */
ELEMENTS_FUNCTION double distribution_fraction(uint64_t bits)
{
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

/* The natural logarithm of a positive, normal number, by the series of 2 atanh((m - 1) / (m + 1)) for its mantissa. */
ELEMENTS_LONG_FUNCTION double distribution_log(double x)
{
    const uint64_t bits = elements_double_bits(x);
    const int64_t exponent = (int64_t)(bits - elements_double_bits(0.70710678118654752)) >> 52;
    const double mantissa = elements_decode(SCALAR_F64, bits - ((uint64_t)exponent << 52));
    const double z = (mantissa - 1) / (mantissa + 1), w = z * z;
    const double tail = 1. / 11 + w * (1. / 13 + w * (1. / 15 + w * (1. / 17 + w * (1. / 19))));
    const double series = 1 + w * (1. / 3 + w * (1. / 5 + w * (1. / 7 + w * (1. / 9 + w * tail))));
    return (double)exponent * 0.69314718055994531 + 2 * z * series;
}

/* The functions that take a `key` draw from that sequence until they accept a value. */

ELEMENTS_FUNCTION uint64_t distribution_uniform_offset(const distribution *of, uint64_t key)
{
    uint64_t offset, draws = 0;
    do
        offset = elements_mix(key, draws++) & of->mask;
    while (offset > of->span);
    return offset;
}

/* Rounding to the type may carry a value out of the range, so the rounded value is the one that is checked. */
ELEMENTS_FUNCTION uint64_t distribution_uniform_float(const distribution *of, scalar type, uint64_t key)
{
    for (uint64_t draws = 0;; draws++) {
        const double share = distribution_fraction(elements_mix(key, draws));
        const uint64_t bits = elements_encode(type, of->min * (1 - share) + of->max * share);
        const double stored = elements_decode(type, bits);
        if (stored >= of->min && stored < of->max)
            return bits;
    }
}

/* Marsaglia's polar method. */
ELEMENTS_FUNCTION double distribution_normal(const distribution *of, uint64_t key)
{
    double x, square;
    uint64_t draws = 0;
    do {
        x = 2 * distribution_fraction(elements_mix(key, draws++)) - 1;
        const double y = 2 * distribution_fraction(elements_mix(key, draws++)) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    const double value = of->mean + of->stddev * (x * sqrt(-2 * distribution_log(square) / square));
    return value < of->min ? of->min : value > of->max ? of->max : value;
}

/* Picks a group as if all its ranks were as likely as its first, and then a rank in it. That is accepted with the
   probability (first / rank) ^ exponent. Ranks are integers throughout, so all of a 64-bit range can be drawn. */
ELEMENTS_FUNCTION uint64_t distribution_zipf_offset(const distribution *of, uint64_t key)
{
    for (uint64_t draws = 0;; draws += 3) {
        double left = distribution_fraction(elements_mix(key, draws)) * of->total_weight, weight = 1;
        int group = 0;
        for (; left >= weight && group + 1 < of->groups; group++) {
            left -= weight;
            weight *= of->ratio;
        }
        const uint64_t first = 1ULL << group, rank = first + (elements_mix(key, draws + 1) & (first - 1));
        const double chance = distribution_log(1 - distribution_fraction(elements_mix(key, draws + 2)));
        if (rank - 1 <= of->span && chance <= -of->exponent * distribution_log((double)rank / (double)first))
            return rank - 1;
    }
}

/* A Feistel network, applied until the index is within the span again. Its rounds add, since with exclusive or every
   permutation of a power of two would be even. */
ELEMENTS_FUNCTION uint64_t distribution_permuted(const distribution *of, uint64_t seed, uint64_t index)
{
    const uint64_t rounds = 8, half = (1ULL << of->half_bits) - 1;
    for (uint64_t round = 0; round % rounds || round == 0 || index > of->span; round++) {
        const uint64_t low = index & half, high = index >> of->half_bits;
        index = low << of->half_bits | ((high + elements_mix(seed, low * rounds + round % rounds)) & half);
    }
    return index;
}

/* A float takes only as many random bits as it holds, so none rounds up to 1. */
ELEMENTS_FUNCTION uint64_t distribution_default(scalar type, uint64_t key)
{
    if (type < SCALAR_F16)
        return key;
    const int dropped = 63 - elements_digits(type);
    return elements_encode(type, distribution_fraction(key >> dropped << dropped));
}

/* Returns the bits of the scalar at `index`. */
ELEMENTS_FUNCTION uint64_t distribution_draw(const distribution *of, scalar type, uint64_t seed, uint64_t index)
{
    const uint64_t key = elements_mix(seed, index);
    const bool is_float = type >= SCALAR_F16;
    if (of->kind == DISTRIBUTION_DEFAULT)
        return distribution_default(type, key);
    double value;
    if (of->kind == DISTRIBUTION_NORMAL) {
        value = distribution_normal(of, key);
        if (!is_float)
            return type == SCALAR_U64 ? (uint64_t)rint(value) : (uint64_t)(int64_t)rint(value);
    } else if (of->kind == DISTRIBUTION_UNIFORM && is_float) {
        return distribution_uniform_float(of, type, key);
    } else {
        const uint64_t whole = of->first + (of->kind == DISTRIBUTION_UNIFORM ? distribution_uniform_offset(of, key)
                                            : of->kind == DISTRIBUTION_ZIPF  ? distribution_zipf_offset(of, key)
                                                                             : distribution_permuted(of, seed, index));
        if (!is_float)
            return whole;
        value = (double)(int64_t)whole;
    }
    return elements_encode(type, value);
}
