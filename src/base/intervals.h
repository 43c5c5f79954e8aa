/* A set of integers, such as addresses or times, kept as sorted intervals that neither overlap nor touch. Not locked;
   starts as zeros. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `end` is one past the last. */
typedef struct {
    uint64_t begin, end;
} interval;

typedef struct {
    interval *items;
    size_t count, capacity;
} intervals;

void intervals_add(intervals *set, interval added);
/* Each finds the first part of `*rest` that is inside or outside the set, and moves `rest->begin` past that part. They
   return false when there is none. */
bool intervals_next_inside(const intervals *set, interval *rest, interval *part);
bool intervals_next_outside(const intervals *set, interval *rest, interval *part);
/* How many integers it holds. */
uint64_t intervals_size(const intervals *set);
void intervals_free(intervals *set);
