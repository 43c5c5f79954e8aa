/* A set that has one use of each object in it. Not locked. Adding an object that is already there costs no atomic
   operation, which is what keeps repeated launches cheap. */
#pragma once

#include "core/object.h"

typedef struct {
    object **slots;
    size_t capacity, count;
} keep;

/* Fails at an object that is closed, even when the set has it. */
status keep_add_all(keep *set, object *const *items, size_t count);
/* Adds an object of which the caller has a use, closed or not. */
void keep_retain(keep *set, object *item);
bool keep_contains(const keep *set, const object *item);
void keep_clear(keep *set);
