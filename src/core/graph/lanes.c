#include "core/graph/lanes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* A step is a node's index in the result plus 1, so that 0 means none. */
typedef struct {
    uint32_t tail;     /* the lane's last step */
    uint32_t follower; /* the first step that has waited for the tail */
    uint32_t needed;   /* the lane's latest step that the node being placed waits for */
} lane_state;

typedef struct {
    const backend_graph *source;
    size_t max_lanes, edge_count;
    uint32_t *step_of, *node_at;
    lane_state *lanes;
    uint32_t *awaited; /* at [a * max_lanes + b], the latest step of lane b that lane a has waited for */
    lanes made;
} placer;

static void sort_by_depth(placer *self)
{
    const backend_graph *graph = self->source;
    uint32_t *depths = memory_new(graph->count, sizeof *depths), *next = memory_new(graph->count + 1, sizeof *next);
    for (uint32_t i = 0; i < graph->count; i++) {
        for (uint32_t edge = 0; edge < graph->nodes[i].edge_count; edge++)
            depths[i] = MAX(depths[i], depths[graph->edges[graph->nodes[i].first_edge + edge]] + 1);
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
    uint32_t follower = self->lanes[lane].follower;
    return follower && self->lanes[self->made.lane_of[follower - 1]].needed >= follower;
}

/* Prefers a lane whose tail has been waited for, then the earlier tail. A tail that has not may be a long task. */
static bool is_likelier_idle(const placer *self, size_t lane, size_t other)
{
    lane_state a = self->lanes[lane], b = self->lanes[other];
    return !a.follower == !b.follower ? a.tail < b.tail : a.follower != 0;
}

static size_t choose_lane(placer *self, const backend_node *node)
{
    size_t chosen = self->max_lanes;
    for (uint32_t edge = 0; edge < node->edge_count; edge++) {
        uint32_t before = step_before(self, node, edge);
        size_t lane = self->made.lane_of[before - 1];
        self->lanes[lane].needed = MAX(self->lanes[lane].needed, before);
        chosen = self->lanes[lane].tail == before && lane < chosen ? lane : chosen;
    }
    if (chosen < self->max_lanes)
        return chosen;
    for (size_t lane = 0; lane < self->made.count; lane++)
        if (ends_before_node(self, lane))
            return lane;
    if (self->made.count < self->max_lanes)
        return self->made.count++;
    for (size_t lane = chosen = 0; lane < self->max_lanes; lane++)
        chosen = is_likelier_idle(self, lane, chosen) ? lane : chosen;
    return chosen;
}

static void place(placer *self, uint32_t at)
{
    const backend_node *node = &self->source->nodes[self->node_at[at]];
    size_t lane = choose_lane(self, node), first = self->edge_count;
    uint32_t *awaited = &self->awaited[lane * self->max_lanes], *edges = self->made.graph.edges;
    if (self->lanes[lane].tail)
        edges[self->edge_count++] = self->lanes[lane].tail - 1;
    for (uint32_t edge = 0; edge < node->edge_count; edge++) {
        size_t other = self->made.lane_of[step_before(self, node, edge) - 1];
        if (other != lane && self->lanes[other].needed > awaited[other])
            edges[self->edge_count++] = (awaited[other] = self->lanes[other].needed) - 1;
        if (!self->lanes[other].follower && self->lanes[other].needed == self->lanes[other].tail)
            self->lanes[other].follower = at + 1;
        self->lanes[other].needed = 0;
    }
    self->made.graph.nodes[at] = (backend_node){node->work, first, (uint32_t)(self->edge_count - first)};
    self->made.lane_of[at] = (uint16_t)lane;
    self->lanes[lane].tail = at + 1;
    self->lanes[lane].follower = 0;
}

lanes lanes_of(const backend_graph *source, size_t max_lanes)
{
    uint32_t count = source->count;
    max_lanes = MIN(max_lanes, count);
    placer self = {
        .source = source,
        .max_lanes = max_lanes,
        .step_of = memory_new(count, sizeof(uint32_t)),
        .node_at = memory_new(count, sizeof(uint32_t)),
        .lanes = memory_new(max_lanes, sizeof(lane_state)),
        .awaited = memory_new(max_lanes * max_lanes, sizeof(uint32_t)),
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
    free(self.lanes);
    free(self.awaited);
    return self.made;
}

void lanes_free(lanes *self)
{
    backend_free_graph(&self->graph);
    free(self->lane_of);
}
