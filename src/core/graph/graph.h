/* Recorded work that can be run again and again. It keeps what that work uses. */
#pragma once

#include "core/graph/executor.h"
#include "core/graph/reduction.h"
#include "core/scope.h"

/* A flow begins with one of these. */
typedef struct {
    object base;
    atomic_bool on_streams;
    pthread_mutex_t lock; /* guards the rest */
    plan plan;
    executor *built; /* or NULL until it is needed */
} graph;

extern const object_class graph_class;

/* Records that many calls of the body in turn, and builds the graph. */
status graph_capture(context *owner, scope_body body, size_t calls, graph **made);
/* NULL is the default stream. Inside a capture, the work is recorded there. */
status graph_run(graph *self, stream *on);
scope_body graph_as_body(graph *self);
status graph_build(graph *self);
size_t graph_operations(graph *self);

/* Takes a use and the lock, unless it is closed. graph_unlock returns `outcome`. */
status graph_lock(graph *self);
status graph_unlock(graph *self, status outcome);
void graph_release(object *base);

typedef struct {
    char **labels;
    size_t count;
    reduction order;
} graph_drawing;

/* Of its operations. graph_erase must follow, after a failure too. */
status graph_draw(graph *self, graph_drawing *drawing);
void graph_erase(graph_drawing *drawing);
