/* What fill, random and equals do to one element. Compiled as C for the CPU and as CUDA for the GPU, which is why a
   seed gives the same values on both. */
#pragma once

#ifdef __CUDACC__
#define ELEMENTS_FUNCTION static __device__ inline
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#define ELEMENTS_FUNCTION static inline
#endif

/* signature.h reports parameters with these numbers. */
typedef enum {
    SCALAR_I8,
    SCALAR_I16,
    SCALAR_I32,
    SCALAR_I64,
    SCALAR_U8,
    SCALAR_U16,
    SCALAR_U32,
    SCALAR_U64,
    SCALAR_F16,
    SCALAR_BF16,
    SCALAR_F32,
    SCALAR_F64,
    SCALAR_E4M3,
    SCALAR_E5M2,
    SCALAR_COUNT
} scalar;

enum { ELEMENTS_PATTERN_BYTES = 256 };

typedef enum { ELEMENTS_FILL, ELEMENTS_RANDOM, ELEMENTS_COMPARE } elements_action;

typedef struct {
    unsigned long long first;   /* the lowest element that differs; starts as all ones */
    unsigned long long count;   /* how many scalars differ */
    unsigned long long largest; /* the largest error, as a double's bits; infinity stands for a NaN */
} elements_verdict;

/* Visits `length` adjacent scalars in each of `count` elements that lie `stride` bytes apart. */
typedef struct {
    elements_action action;
    scalar type;
    char *data;
    uint64_t count, stride, length;
    uint64_t seed;
    const char *other;
    double rtol, atol;
    elements_verdict *verdict;
    uint64_t pattern[ELEMENTS_PATTERN_BYTES / 8];
} elements_job;

ELEMENTS_FUNCTION unsigned elements_size(scalar type)
{
    return type < SCALAR_F16 ? 1U << (type & 3) : type > SCALAR_F64 ? 1 : type < SCALAR_F32 ? 2 : 4U << (type & 1);
}

/* The fraction bits of a floating-point scalar. */
ELEMENTS_FUNCTION int elements_digits(scalar type)
{
    return type == SCALAR_F64    ? 52
           : type == SCALAR_F32  ? 23
           : type == SCALAR_F16  ? 10
           : type == SCALAR_BF16 ? 7
           : type == SCALAR_E4M3 ? 3
                                 : 2;
}

ELEMENTS_FUNCTION uint64_t elements_load(const char *at, unsigned size)
{
    return size == 8   ? *(const uint64_t *)at
           : size == 4 ? *(const uint32_t *)at
           : size == 2 ? *(const uint16_t *)at
                       : *(const uint8_t *)at;
}

ELEMENTS_FUNCTION void elements_store(char *at, unsigned size, uint64_t bits)
{
    if (size == 8)
        *(uint64_t *)at = bits;
    else if (size == 4)
        *(uint32_t *)at = (uint32_t)bits;
    else if (size == 2)
        *(uint16_t *)at = (uint16_t)bits;
    else
        *(uint8_t *)at = (uint8_t)bits;
}

ELEMENTS_FUNCTION uint64_t elements_double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* E4M3 has no infinity: its last exponent holds numbers, and only all ones is NaN. */
ELEMENTS_FUNCTION double elements_decode_narrow(scalar type, uint64_t bits)
{
    const int digits = elements_digits(type), width = 8 * (int)elements_size(type) - 1, one = 1 << digits;
    const int last = (1 << (width - digits)) - 1, exponent = (int)(bits >> digits) & last,
              fraction = (int)bits & (one - 1);
    double size = ldexp((double)(exponent ? one + fraction : fraction), (exponent ? exponent : 1) - last / 2 - digits);
    if (exponent == last && (type != SCALAR_E4M3 || fraction == one - 1))
        size = fraction ? NAN : INFINITY;
    return bits >> width & 1 ? -size : size;
}

/* The value of a floating-point scalar. */
ELEMENTS_FUNCTION double elements_decode(scalar type, uint64_t bits)
{
    if (type == SCALAR_F64) {
        double wide;
        memcpy(&wide, &bits, sizeof wide);
        return wide;
    }
    if (type != SCALAR_F32 && type != SCALAR_BF16)
        return elements_decode_narrow(type, bits);
    uint32_t word = (uint32_t)(type == SCALAR_BF16 ? bits << 16 : bits);
    float narrow;
    memcpy(&narrow, &word, sizeof narrow);
    return narrow;
}

/* Rounds once, to nearest even, into a format of 8 or 16 bits. What is too large for E4M3 becomes NaN. */
ELEMENTS_FUNCTION uint64_t elements_encode_narrow(scalar type, double value)
{
    const int digits = elements_digits(type), width = 8 * (int)elements_size(type) - 1;
    const int bias = (1 << (width - digits - 1)) - 1;
    const uint64_t sign = elements_double_bits(value) >> 63 << width, ones = (1U << width) - 1;
    const uint64_t beyond = type == SCALAR_E4M3 ? ones : ones >> digits << digits;
    if (value != value)
        return ones;
    int exponent = (int)(elements_double_bits(value) >> 52 & 2047) - 1023;
    if (exponent > bias + 1)
        return sign | beyond;
    if (exponent < 1 - bias)
        exponent = 1 - bias;
    /* The significand's leading one, or its carry, adds itself to the exponent field. */
    uint64_t size = ((uint64_t)(exponent + bias - 1) << digits) + (uint64_t)rint(ldexp(fabs(value), digits - exponent));
    return sign | (size < beyond ? size : beyond);
}

ELEMENTS_FUNCTION uint64_t elements_encode(scalar type, double value)
{
    if (type == SCALAR_F64)
        return elements_double_bits(value);
    if (type != SCALAR_F32)
        return elements_encode_narrow(type, value);
    float narrow = (float)value;
    uint32_t word;
    memcpy(&word, &narrow, sizeof word);
    return word;
}

ELEMENTS_FUNCTION int64_t elements_signed(uint64_t bits, unsigned size)
{
    return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

/* Output `index` of Steele, Lea and Flood's SplitMix64 generator. */
ELEMENTS_FUNCTION uint64_t elements_mix(uint64_t seed, uint64_t index)
{
    uint64_t x = seed + (index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Returns a random scalar's bits. A float takes only as many random bits as it holds, so none rounds up to 1. */
ELEMENTS_FUNCTION uint64_t elements_random(scalar type, uint64_t seed, uint64_t index)
{
    uint64_t bits = elements_mix(seed, index);
    if (type < SCALAR_F16)
        return bits;
    int dropped = 52 - elements_digits(type);
    return elements_encode(type, (double)(int64_t)(bits >> 11 >> dropped << dropped) * 0x1p-53);
}

/* Returns 0 when `a` is within the job's tolerance of `b`, else their distance. */
ELEMENTS_FUNCTION double elements_error(const elements_job *job, uint64_t a, uint64_t b)
{
    double error, reference;
    if (job->type >= SCALAR_F16) {
        double value = elements_decode(job->type, a);
        reference = elements_decode(job->type, b);
        if (value == reference)
            return 0;
        error = fabs(value - reference);
        if (!(error < INFINITY))
            return INFINITY;
    } else if (job->type >= SCALAR_U8) {
        error = (double)(a > b ? a - b : b - a);
        reference = (double)b;
    } else {
        int64_t x = elements_signed(a, elements_size(job->type)), y = elements_signed(b, elements_size(job->type));
        error = (double)(x > y ? (uint64_t)x - (uint64_t)y : (uint64_t)y - (uint64_t)x);
        reference = (double)y;
    }
    return error <= job->atol + job->rtol * fabs(reference) ? 0 : error;
}

/* Does the job's scalars `begin`, `begin + step`... below `end`. A comparison adds what it finds to `found`. */
ELEMENTS_FUNCTION void elements_visit(const elements_job *job, uint64_t begin, uint64_t end, uint64_t step,
                                      elements_verdict *found)
{
    const unsigned size = elements_size(job->type);
    const uint64_t length = job->length, stride = job->stride;
    for (uint64_t i = begin; i < end; i += step) {
        uint64_t element = length == 1 ? i : i / length, within = (i - element * length) * size;
        uint64_t at = element * stride + within;
        if (job->action == ELEMENTS_FILL) {
            elements_store(job->data + at, size, elements_load((const char *)job->pattern + within, size));
        } else if (job->action == ELEMENTS_RANDOM) {
            elements_store(job->data + at, size, elements_random(job->type, job->seed, i));
        } else {
            uint64_t a = elements_load(job->data + at, size), b = elements_load(job->other + at, size);
            uint64_t error = a == b && job->type < SCALAR_F16 ? 0 : elements_double_bits(elements_error(job, a, b));
            if (error) {
                found->first = element < found->first ? element : found->first;
                found->largest = error > found->largest ? error : found->largest;
                found->count++;
            }
        }
    }
}

/* Returns the one byte that a fill repeats without gaps, or -1 for any other job. */
ELEMENTS_FUNCTION int elements_single_byte(const elements_job *job)
{
    const unsigned char *bytes = (const unsigned char *)job->pattern;
    if (job->action != ELEMENTS_FILL || job->length * elements_size(job->type) != job->stride)
        return -1;
    for (uint64_t i = 1; i < job->stride; i++)
        if (bytes[i] != bytes[0])
            return -1;
    return bytes[0];
}
