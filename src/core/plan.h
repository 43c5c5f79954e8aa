/* Work and its order, as data: what a graph or a flow will run. A node waits for at most two earlier ones. To wait for
   more, it waits for a tree of joins, which are nodes without work. Not locked; starts as zeros. */
#pragma once

#include "backend/backend.h"
#include "core/use_set.h"

enum { PLAN_MAX_OPERATIONS = 1000000, PLAN_MAX_NODES = 1 << 26 };

/* A node's index, from 1. PLAN_START stands for no node. */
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
    use_set declared;   /* the data that a flow's tasks name, which their work need not use */
} plan;

/* Returns a node that ends when both `a` and `b` have. It may be one of them. */
plan_id plan_join(plan *self, plan_id a, plan_id b);
/* Returns a new node that has no work and waits for `after`. */
plan_id plan_mark(plan *self, plan_id after);

/* These two add copies of the work after `*tail`, and move `*tail` to the end of what they added. A failure adds no
   node. The copies keep their addresses until plan_free. */
status plan_add(plan *self, plan_id *tail, backend_work work, object *const *used, size_t count);
status plan_append(plan *self, plan_id *tail, const plan *part);

void plan_free(plan *self);
