/* Tracks which task last wrote each byte, and which have read it since, as nodes of one plan. An access costs about the
   logarithm of the number of ranges, however many of them it covers. Not locked; starts as zeros. */
#pragma once

#include "core/plan.h"

typedef struct {
    uintptr_t start, end; /* not empty */
    bool writes;
} hazards_access;

enum { HAZARDS_JOINS = 1024 };

typedef struct {
    struct hazards_span *root;
    uint64_t spans_made;
    struct {
        plan_id a, b, both;
    } joins[HAZARDS_JOINS]; /* a cache, so that tasks with the same needs wait for the same node */
} hazards;

/* Returns a node that ends when the accesses may begin. */
plan_id hazards_before(hazards *self, plan *order, const hazards_access *accesses, size_t count);
/* Records that the node `task` makes the accesses. */
void hazards_note(hazards *self, plan *order, const hazards_access *accesses, size_t count, plan_id task);
void hazards_free(hazards *self);
