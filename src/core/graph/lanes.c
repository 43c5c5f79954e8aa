#include "core/graph/lanes.h"

#include <stdlib.h>

#include "base/memory.h"

/* A step is a node's new place plus 1, so that 0 is none. */
typedef struct {
    const backend_graph *source;
    size_t most;
    uint32_t *step_of, *node_at;
    uint32_t *tails;
    uint32_t *heirs;   /* by lane, the first step that has waited for its tail */
    uint32_t *latest;  /* by lane, the latest step that the present node needs */
    uint32_t *awaited; /* by lane and other lane, the latest step that the first has waited for */
    size_t edge_count;
    lanes made;
} placer;

static void sort_by_depth(placer *self)
{
    const backend_graph *graph = self->source;
    uint32_t *depths = memory_new(graph->count, sizeof *depths), *next = memory_new(graph->count + 1, sizeof *next);
    for (uint32_t i = 0; i < graph->count; i++) {
        for (uint32_t edge = 0; edge < graph->nodes[i].edge_count; edge++) {
            uint32_t depth = depths[graph->edges[graph->nodes[i].first_edge + edge]] + 1;
            depths[i] = depth > depths[i] ? depth : depths[i];
        }
        next[depths[i] + 1]++;
    }
    for (uint32_t depth = 1; depth < graph->count; depth++)
        next[depth] += next[depth - 1];
    for (uint32_t i = 0; i < graph->count; i++) {
        self->node_at[next[depths[i]]] = i;
        self->step_of[i] = ++next[depths[i]];
    }
    free(depths);
    free(next);
}

static uint32_t step_before(const placer *self, const backend_node *node, uint32_t edge)
{
    return self->step_of[self->source->edges[node->first_edge + edge]];
}

static bool ends_before_node(const placer *self, size_t lane)
{
    uint32_t heir = self->heirs[lane];
    return heir && self->latest[self->made.lane_of[heir - 1]] >= heir;
}

/* A tail that nothing has waited for may be a long task that is meant to run beside all the rest. */
static bool is_likelier_idle(const placer *self, size_t lane, size_t other)
{
    return !self->heirs[lane] == !self->heirs[other] ? self->tails[lane] < self->tails[other] : self->heirs[lane] != 0;
}

static size_t choose_lane(placer *self, const backend_node *node)
{
    size_t chosen = self->most;
    for (uint32_t edge = 0; edge < node->edge_count; edge++) {
        uint32_t before = step_before(self, node, edge);
        size_t lane = self->made.lane_of[before - 1];
        self->latest[lane] = before > self->latest[lane] ? before : self->latest[lane];
        chosen = self->tails[lane] == before && lane < chosen ? lane : chosen;
    }
    if (chosen < self->most)
        return chosen;
    for (size_t lane = 0; lane < self->made.count; lane++)
        if (ends_before_node(self, lane))
            return lane;
    if (self->made.count < self->most)
        return self->made.count++;
    for (size_t lane = chosen = 0; lane < self->most; lane++)
        chosen = is_likelier_idle(self, lane, chosen) ? lane : chosen;
    return chosen;
}

static void place(placer *self, uint32_t at)
{
    const backend_node *node = &self->source->nodes[self->node_at[at]];
    size_t lane = choose_lane(self, node), first = self->edge_count;
    uint32_t *awaited = &self->awaited[lane * self->most], *edges = self->made.graph.edges;
    if (self->tails[lane])
        edges[self->edge_count++] = self->tails[lane] - 1;
    for (uint32_t edge = 0; edge < node->edge_count; edge++) {
        size_t other = self->made.lane_of[step_before(self, node, edge) - 1];
        if (other != lane && self->latest[other] > awaited[other])
            edges[self->edge_count++] = (awaited[other] = self->latest[other]) - 1;
        if (!self->heirs[other] && self->latest[other] == self->tails[other])
            self->heirs[other] = at + 1;
        self->latest[other] = 0;
    }
    self->made.graph.nodes[at] = (backend_node){node->work, first, (uint32_t)(self->edge_count - first)};
    self->made.lane_of[at] = (uint16_t)lane;
    self->tails[lane] = at + 1;
    self->heirs[lane] = 0;
}

lanes lanes_of(const backend_graph *source, size_t most)
{
    uint32_t count = source->count;
    most = most < count ? most : count;
    placer self = {
        .source = source,
        .most = most,
        .step_of = memory_new(count, sizeof(uint32_t)),
        .node_at = memory_new(count, sizeof(uint32_t)),
        .tails = memory_new(most, sizeof(uint32_t)),
        .heirs = memory_new(most, sizeof(uint32_t)),
        .latest = memory_new(most, sizeof(uint32_t)),
        .awaited = memory_new(most * most, sizeof(uint32_t)),
        .made = {{memory_new(count, sizeof(backend_node)), count,
                  memory_new(backend_edge_count(source) + count, sizeof(uint32_t))},
                 memory_new(count, sizeof(uint16_t)),
                 0},
    };
    sort_by_depth(&self);
    for (uint32_t at = 0; at < count; at++)
        place(&self, at);
    free(self.step_of);
    free(self.node_at);
    free(self.tails);
    free(self.heirs);
    free(self.latest);
    free(self.awaited);
    return self.made;
}

void lanes_free(lanes *self)
{
    backend_free_graph(&self->graph);
    free(self->lane_of);
}
