/* A copy of evenly spaced runs of bytes. The CPU and the GPU share this. */
#pragma once

#include "elements.h"

enum { COPY_MAX_RANK = 3 };

/* Rank 0 is one run. Dimension 0 is the innermost, and strides are in bytes. */
typedef struct {
    char *to;
    const char *from;
    uint64_t run;
    int rank;
    int pitched; /* for the driver's copy, not for a kernel */
    uint64_t counts[COPY_MAX_RANK], to_strides[COPY_MAX_RANK], from_strides[COPY_MAX_RANK];
} copy_job;

ELEMENTS_FUNCTION uint64_t copy_bytes(const copy_job *job)
{
    uint64_t bytes = job->run;
    for (int i = 0; i < job->rank; i++)
        bytes *= job->counts[i];
    return bytes;
}

ELEMENTS_FUNCTION void copy_find_run(const copy_job *job, uint64_t index, char **to, const char **from)
{
    *to = job->to;
    *from = job->from;
    for (int i = 0; i < job->rank; i++) {
        uint64_t outer = i + 1 < job->rank ? index / job->counts[i] : 0, place = index - outer * job->counts[i];
        *to += place * job->to_strides[i];
        *from += place * job->from_strides[i];
        index = outer;
    }
}

/* Returns the widest word, up to 16 bytes, to which all of the job's addresses and sizes are aligned. */
ELEMENTS_FUNCTION unsigned copy_word(const copy_job *job)
{
    uint64_t bits = 16 | (uint64_t)job->to | (uint64_t)job->from | job->run;
    for (int i = 0; i < job->rank; i++)
        bits |= job->to_strides[i] | job->from_strides[i];
    return (unsigned)(bits & -bits);
}
