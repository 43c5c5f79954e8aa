/* The monotonic clock. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* In seconds. */
static inline double clock_now(void)
{
    return 1e-9 * (double)clock_nanoseconds();
}
