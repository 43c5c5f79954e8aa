/* A graph that grows a task at a time, each ordered after the earlier ones whose data it touches. */
#pragma once

#include "core/graph/graph.h"
#include "core/graph/hazards.h"

enum { FLOW_MAX_TASKS = 1000000 };

typedef struct {
    graph graph;
    /* Guarded by the graph's lock. */
    hazards touched;
    plan_id *ends; /* by task */
    char **names;  /* NULL where a task has none */
    atomic_size_t count;
} flow;

typedef struct {
    object base;
    flow *of;
    char *name; /* or NULL */
} flow_token;

typedef struct {
    object *data; /* a buffer, or one of the flow's tokens */
    bool writes;
} flow_access;

extern const object_class flow_class, flow_token_class;

status flow_new(context *owner, bool on_streams, flow **made);
status flow_new_token(flow *self, const char *name, flow_token **made);
/* Calls the body, if there is one, and records its work. A failure adds nothing. */
status flow_add(flow *self, const char *name, const flow_access *accesses, size_t count, scope_body body);
/* Like graph_draw, but with a node for each task. */
status flow_draw(flow *self, graph_drawing *drawing);
