#include "base/intervals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* Returns the index of the first item whose end is at least `end`, or the count. */
static size_t find(const intervals *set, uint64_t end)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void intervals_add(intervals *set, interval added)
{
    if (added.begin >= added.end)
        return;
    if (set->count == set->capacity) {
        set->capacity = set->capacity ? 2 * set->capacity : 8;
        set->items = memory_resize(set->items, set->capacity, sizeof *set->items);
    }
    size_t first = find(set, added.begin), after = first;
    for (; after < set->count && set->items[after].begin <= added.end; after++)
        added = (interval){MIN(added.begin, set->items[after].begin), MAX(added.end, set->items[after].end)};
    if (after != first + 1)
        memmove(&set->items[first + 1], &set->items[after], (set->count - after) * sizeof *set->items);
    set->items[first] = added;
    set->count = set->count + 1 - (after - first);
}

static bool take(interval *rest, interval found, interval *part)
{
    *part = (interval){MAX(found.begin, rest->begin), MIN(found.end, rest->end)};
    rest->begin = part->end;
    return part->begin < part->end;
}

bool intervals_next_inside(const intervals *set, interval *rest, interval *part)
{
    size_t next = find(set, rest->begin + 1);
    return next < set->count && take(rest, set->items[next], part);
}

bool intervals_next_outside(const intervals *set, interval *rest, interval *part)
{
    size_t next = find(set, rest->begin + 1);
    uint64_t begin = next < set->count && set->items[next].begin <= rest->begin ? set->items[next++].end : 0;
    return take(rest, (interval){begin, next < set->count ? set->items[next].begin : UINT64_MAX}, part);
}

uint64_t intervals_size(const intervals *set)
{
    uint64_t size = 0;
    for (size_t i = 0; i < set->count; i++)
        size += set->items[i].end - set->items[i].begin;
    return size;
}

void intervals_free(intervals *set)
{
    free(set->items);
    *set = (intervals){0};
}
