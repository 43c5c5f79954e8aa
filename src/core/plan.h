/* Work and its order, as data: what a graph or a flow will run. A node comes after at most two earlier ones, so a node
   without work, a join, stands for a set of any size. Not locked; starts as zeros. */
#pragma once

#include "backend/backend.h"
#include "core/use_set.h"

enum { PLAN_MAX_OPERATIONS = 1000000, PLAN_MAX_NODES = 1 << 26 };

/* A node's place, from 1. */
typedef uint32_t plan_id;
enum { PLAN_START = 0 };

typedef struct {
    plan_id after[2];
    backend_work work;
} plan_node;

typedef struct {
    plan_node *nodes; /* by id */
    plan_id last;
    size_t capacity, operations;
    bool needs_streams; /* it has work that a graph cannot hold */
    use_set held;       /* what the work uses */
} plan;

/* A node that ends when both have. It may be one of them. */
plan_id plan_join(plan *self, plan_id a, plan_id b);
/* A new node with no work. */
plan_id plan_mark(plan *self, plan_id after);

/* These two add nothing when they fail. They put their nodes after `*tail`, and move that to their end. Copies of the
   work stay where they are until plan_free. */
status plan_add(plan *self, plan_id *tail, backend_work work, object *const *used, size_t count);
status plan_append(plan *self, plan_id *tail, const plan *part);

void plan_free(plan *self);
