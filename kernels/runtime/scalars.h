/* The scalar types, and their values to and from bits. Compiled as C for the CPU and as CUDA for the GPU. */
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

/* A build with 1 does only the jobs that elements_is_basic accepts. On a GPU it runs them faster. */
#ifndef ELEMENTS_BASIC
#define ELEMENTS_BASIC 0
#endif

/* A long function with several callers. Inlined into a kernel for all jobs, these would need half as many registers
 * again. */
#if defined(__CUDACC__) && !ELEMENTS_BASIC
#define ELEMENTS_LONG_FUNCTION static __device__ __noinline__
#else
#define ELEMENTS_LONG_FUNCTION ELEMENTS_FUNCTION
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
ELEMENTS_LONG_FUNCTION double elements_decode_narrow(scalar type, uint64_t bits)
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
ELEMENTS_LONG_FUNCTION uint64_t elements_encode_narrow(scalar type, double value)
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
