#include "core/use_set.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

static object **find(const use_set *set, const object *item)
{
    size_t i = (uintptr_t)item * 0x9e3779b97f4a7c15U >> 32;
    while (set->slots[i & (set->capacity - 1)] && set->slots[i & (set->capacity - 1)] != item)
        i++;
    return &set->slots[i & (set->capacity - 1)];
}

bool use_set_contains(const use_set *set, const object *item)
{
    return set->count && *find(set, item);
}

RARE static void insert(use_set *set, object *item)
{
    if (2 * set->count >= set->capacity) {
        use_set old = *set;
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

status use_set_add_all(use_set *set, object *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!use_set_contains(set, items[i]) || object_closed(items[i])) {
            TRY(object_acquire(items[i]));
            insert(set, items[i]);
        }
    }
    return STATUS_OK;
}

void use_set_retain(use_set *set, object *item)
{
    if (!use_set_contains(set, item)) {
        object_retain(item);
        insert(set, item);
    }
}

void use_set_clear(use_set *set)
{
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i])
            object_unuse(set->slots[i]);
    free(set->slots);
    *set = (use_set){0};
}
