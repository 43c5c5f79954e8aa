/* What fill, random and equals do to one element. Compiled as C for the CPU and as CUDA for the GPU, which is why a
   seed gives the same values on both. */
#pragma once

#include "distributions.h"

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
    const char *other; /* a comparison's reference. Its type is the same, or else both are floating and `length` is 1 */
    scalar other_type;
    bool matches_nan; /* equal bits are equal, even as a NaN */
    uint64_t other_stride;
    double rtol, atol;
    elements_verdict *verdict;
    union {
        uint64_t pattern[ELEMENTS_PATTERN_BYTES / 8];
        distribution drawn_from;
    };
} elements_job;

/* Whether the job has no distribution, and no reference of another type or stride. */
ELEMENTS_FUNCTION bool elements_is_basic(const elements_job *job)
{
    if (job->action == ELEMENTS_COMPARE)
        return job->other_type == job->type && job->other_stride == job->stride;
    return job->action == ELEMENTS_FILL || job->drawn_from.kind == DISTRIBUTION_DEFAULT;
}

/* Returns 0 when `a` is within the job's tolerance of `b`, else their distance. */
ELEMENTS_FUNCTION double elements_error(const elements_job *job, uint64_t a, uint64_t b)
{
    double error, reference;
    if (job->type >= SCALAR_F16) {
        double value = elements_decode(job->type, a);
        reference = elements_decode(ELEMENTS_BASIC ? job->type : job->other_type, b);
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
    const unsigned size = elements_size(job->type), other_size = ELEMENTS_BASIC ? size : elements_size(job->other_type);
    const uint64_t length = job->length, stride = job->stride;
    for (uint64_t i = begin; i < end; i += step) {
        uint64_t element = length == 1 ? i : i / length, within = (i - element * length) * size;
        uint64_t at = element * stride + within;
        if (job->action == ELEMENTS_FILL) {
            elements_store(job->data + at, size, elements_load((const char *)job->pattern + within, size));
        } else if (job->action == ELEMENTS_RANDOM) {
            uint64_t bits = ELEMENTS_BASIC ? distribution_default(job->type, elements_mix(job->seed, i))
                                           : distribution_draw(&job->drawn_from, job->type, job->seed, i);
            elements_store(job->data + at, size, bits);
        } else {
            uint64_t a = elements_load(job->data + at, size);
            uint64_t b =
                elements_load(job->other + (ELEMENTS_BASIC ? at : element * job->other_stride + within), other_size);
            uint64_t error = a == b && (job->type < SCALAR_F16 || job->matches_nan)
                                 ? 0
                                 : elements_double_bits(elements_error(job, a, b));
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
