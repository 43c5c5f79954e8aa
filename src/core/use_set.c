#include "core/use_set.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

static object **find(const keep *set, const object *item)
{
    size_t i = (uintptr_t)item * 0x9e3779b97f4a7c15U >> 32;
    while (set->slots[i & (set->capacity - 1)] && set->slots[i & (set->capacity - 1)] != item)
        i++;
    return &set->slots[i & (set->capacity - 1)];
}

bool keep_contains(const keep *set, const object *item)
{
    return set->count && *find(set, item);
}

RARE static void insert(keep *set, object *item)
{
    if (2 * set->count >= set->capacity) {
        keep old = *set;
        set->capacity = old.capacity ? 2 * old.capacity : 32;
        set->slots = memory_new(set->capacity, sizeof(object *));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i])
                *find(set, old.slots[i]) = old.slots[i];
        free(old.slots);
    }
    *find(set, item) = item;
    set->count++;
}

status keep_add_all(keep *set, object *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!keep_contains(set, items[i]) || object_closed(items[i])) {
            TRY(object_acquire(items[i]));
            insert(set, items[i]);
        }
    }
    return STATUS_OK;
}

void keep_retain(keep *set, object *item)
{
    if (!keep_contains(set, item)) {
        object_retain(item);
        insert(set, item);
    }
}

void keep_clear(keep *set)
{
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i])
            object_unuse(set->slots[i]);
    free(set->slots);
    *set = (keep){0};
}
