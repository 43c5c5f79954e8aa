#include "core/wiring.h"

#include <stdlib.h>

#include "base/memory.h"

/* A join of more nodes than this stays, if it is used twice. */
enum { WIDEST_COPIED = 8 };

/* About a node of the plan. */
typedef struct {
    plan_id same_as; /* itself, unless it is a join of one node */
    uint32_t uses;
    uint32_t width; /* at most how many edges waiting for it takes */
    uint32_t wired; /* its place in the graph plus 1, or 0 */
    plan_id seen_by;
} note;

/* A path through the graph. A node that waits for two of its nodes needs an edge only from the later. */
typedef struct {
    uint32_t end;
    plan_id seen_by;
    size_t edge;
} chain;

typedef struct {
    const plan *source;
    note *notes;
    plan_id *stack;
    chain *chains;
    uint32_t *chain_of, chain_count;
    backend_graph made;
    size_t edge_count, edge_capacity;
} wiring;

static plan_id before(const wiring *self, plan_id id, int which)
{
    return self->notes[self->source->nodes[id].after[which]].same_as;
}

static bool has_work(const wiring *self, plan_id id)
{
    return self->source->nodes[id].work.kind != BACKEND_JOIN;
}

static void count_uses(wiring *self)
{
    for (plan_id id = 1; id <= self->source->last; id++) {
        plan_id a = before(self, id, 0), b = before(self, id, 1);
        self->notes[id].same_as = has_work(self, id) || (a && b && a != b) ? id : a > b ? a : b;
    }
    for (plan_id id = self->source->last; id > 0; id--)
        for (int which = 0; which < 2 && (has_work(self, id) || self->notes[id].uses); which++)
            self->notes[before(self, id, which)].uses++;
}

static void add_edge(wiring *self, plan_id to, uint32_t from)
{
    chain *path = &self->chains[self->chain_of[from]];
    if (path->seen_by == to) {
        if (self->made.edges[path->edge] < from)
            self->made.edges[path->edge] = from;
        return;
    }
    if (self->edge_count == self->edge_capacity) {
        self->edge_capacity = 2 * self->edge_capacity + 16;
        self->made.edges = memory_resize(self->made.edges, self->edge_capacity, sizeof *self->made.edges);
    }
    path->seen_by = to;
    path->edge = self->edge_count;
    self->made.edges[self->edge_count++] = from;
}

static void add_edges(wiring *self, plan_id to)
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
            if (about->wired)
                add_edge(self, to, about->wired - 1);
            else
                self->stack[depth++] = id;
        }
    }
}

static void add_node(wiring *self, plan_id id)
{
    size_t first = self->edge_count;
    add_edges(self, id);
    uint32_t place = self->made.count++, latest = 0, path = self->chain_count;
    self->made.nodes[place] = (backend_node){self->source->nodes[id].work, first, (uint32_t)(self->edge_count - first)};
    self->notes[id].wired = place + 1;
    for (size_t edge = first; edge < self->edge_count; edge++) {
        uint32_t from = self->made.edges[edge];
        if (from >= latest && self->chains[self->chain_of[from]].end == from) {
            latest = from;
            path = self->chain_of[from];
        }
    }
    self->chain_count += path == self->chain_count;
    self->chain_of[place] = path;
    self->chains[path].end = place;
}

backend_graph wiring_of(const plan *source)
{
    size_t room = source->last + 1;
    wiring self = {.source = source,
                   .notes = memory_new(room, sizeof(note)),
                   .stack = memory_new(room, sizeof(plan_id)),
                   .chains = memory_new(room, sizeof(chain)),
                   .chain_of = memory_new(room, sizeof(uint32_t)),
                   .made.nodes = memory_new(room, sizeof(backend_node))};
    count_uses(&self);
    for (plan_id id = 1; id <= source->last; id++) {
        note *about = &self.notes[id];
        uint32_t width = self.notes[before(&self, id, 0)].width + self.notes[before(&self, id, 1)].width;
        bool stays = has_work(&self, id) || (about->uses > 1 && width > WIDEST_COPIED);
        about->width = stays ? 1 : width > WIDEST_COPIED ? WIDEST_COPIED + 1 : width;
        if (stays)
            add_node(&self, id);
    }
    free(self.notes);
    free(self.stack);
    free(self.chains);
    free(self.chain_of);
    return self.made;
}

void wiring_free(backend_graph *wired)
{
    free(wired->nodes);
    free(wired->edges);
}
