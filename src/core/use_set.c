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

bool use_set_next(use_set_cursor *at)
{
    for (at->item = NULL; !at->item && at->slot < at->set->capacity;)
        at->item = at->set->slots[at->slot++];
    return at->item != NULL;
}

RARE static void insert(use_set *set, object *item)
{
    if (2 * set->count >= set->capacity) {
        use_set old = *set;
        set->capacity = old.capacity ? 2 * old.capacity : 32;
        set->slots = memory_new(set->capacity, sizeof(object *));
        for (use_set_cursor at = {.set = &old}; use_set_next(&at);)
            *find(set, at.item) = at.item;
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

void use_set_retain_all(use_set *set, const use_set *from)
{
    for (use_set_cursor at = {.set = from}; use_set_next(&at);)
        use_set_retain(set, at.item);
}

void use_set_clear(use_set *set)
{
    for (use_set_cursor at = {.set = set}; use_set_next(&at);)
        object_unuse(at.item);
    free(set->slots);
    *set = (use_set){0};
}
