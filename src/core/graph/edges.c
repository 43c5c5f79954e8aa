#include "core/graph/edges.h"

#include <stdlib.h>

#include "base/memory.h"

/* A join of more nodes than this becomes an empty node if it is used twice. Other joins are replaced by edges. */
enum { MAX_COPIED_WIDTH = 8 };

/* What is known about one node of the plan. */
typedef struct {
    plan_id same_as; /* itself or, for a join of only one node, that node */
    uint32_t uses;
    uint32_t width;  /* an upper bound on the edges needed to wait for it */
    uint32_t number; /* its index in the graph plus 1, or 0 if it is not there */
    plan_id seen_by;
} note;

typedef struct {
    const plan *source;
    note *notes;
    plan_id *stack;
    backend_graph made;
    size_t edge_count, edge_capacity;
} builder;

static plan_id before(const builder *self, plan_id id, int which)
{
    return self->notes[self->source->nodes[id].after[which]].same_as;
}

static bool has_work(const builder *self, plan_id id)
{
    return self->source->nodes[id].work.kind != BACKEND_JOIN;
}

static void count_uses(builder *self)
{
    for (plan_id id = 1; id <= self->source->last; id++) {
        plan_id a = before(self, id, 0), b = before(self, id, 1);
        self->notes[id].same_as = has_work(self, id) || (a && b && a != b) ? id : a > b ? a : b;
    }
    for (plan_id id = self->source->last; id > 0; id--)
        for (int which = 0; which < 2 && (has_work(self, id) || self->notes[id].uses); which++)
            self->notes[before(self, id, which)].uses++;
}

static void add_edge(builder *self, uint32_t from)
{
    if (self->edge_count == self->edge_capacity) {
        self->edge_capacity = 2 * self->edge_capacity + 16;
        self->made.edges = memory_resize(self->made.edges, self->edge_capacity, sizeof *self->made.edges);
    }
    self->made.edges[self->edge_count++] = from;
}

static void add_edges(builder *self, plan_id to)
{
    size_t depth = 0;
    for (self->stack[depth++] = to; depth > 0;) {
        plan_id join = self->stack[--depth];
        for (int which = 0; which < 2; which++) {
            plan_id id = before(self, join, which);
            note *about = &self->notes[id];
            if (id == PLAN_START || about->seen_by == to)
                continue;
            about->seen_by = to;
            if (about->number)
                add_edge(self, about->number - 1);
            else
                self->stack[depth++] = id;
        }
    }
}

static void add_node(builder *self, plan_id id)
{
    size_t first = self->edge_count;
    add_edges(self, id);
    self->made.nodes[self->made.count++] =
        (backend_node){self->source->nodes[id].work, first, (uint32_t)(self->edge_count - first)};
    self->notes[id].number = self->made.count;
}

backend_graph edges_of(const plan *source)
{
    size_t room = source->last + 1;
    builder self = {.source = source,
                    .notes = memory_new(room, sizeof(note)),
                    .stack = memory_new(room, sizeof(plan_id)),
                    .made.nodes = memory_new(room, sizeof(backend_node))};
    count_uses(&self);
    for (plan_id id = 1; id <= source->last; id++) {
        note *about = &self.notes[id];
        uint32_t width = self.notes[before(&self, id, 0)].width + self.notes[before(&self, id, 1)].width;
        bool stays = has_work(&self, id) || (about->uses > 1 && width > MAX_COPIED_WIDTH);
        about->width = stays ? 1 : width > MAX_COPIED_WIDTH ? MAX_COPIED_WIDTH + 1 : width;
        if (stays)
            add_node(&self, id);
    }
    free(self.notes);
    free(self.stack);
    return self.made;
}
