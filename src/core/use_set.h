/* A set that holds one use of each object in it. Not locked; starts as zeros. Adding an object that is already there
   costs no atomic operation, which keeps repeated launches cheap. */
#pragma once

#include "core/object.h"

typedef struct {
    object **slots;
    size_t capacity, count;
} use_set;

/* Adds the objects. Fails at the first that is closed, even if the set has it already. */
status use_set_add_all(use_set *set, object *const *items, size_t count);
/* Adds an object of which the caller has a use, closed or not. */
void use_set_retain(use_set *set, object *item);
/* The same for each object of another set. */
void use_set_retain_all(use_set *set, const use_set *from);
bool use_set_contains(const use_set *set, const object *item);
void use_set_clear(use_set *set);

/* Walks a set, in no order: for (use_set_cursor at = {.set = set}; use_set_next(&at);) use(at.item); */
typedef struct {
    const use_set *set;
    size_t slot;
    object *item;
} use_set_cursor;

bool use_set_next(use_set_cursor *at);
