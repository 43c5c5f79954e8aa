/* A GPU's streams share a few hardware queues, and a command that must wait for a kernel holds up all streams on its
   queue. So a fence is signalled only when its lane moves on or something needs it. The nodes are breadth first, so by
   then the kernels that can run beside it have been issued. */
#include "core/graph/schedule.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    bool followed, fenced;
    uint32_t fence;
} note;

typedef struct {
    const lanes *placed;
    note *notes;        /* by node, and then one for the start */
    note **unsignalled; /* by lane, the node at its end whose fence has not been signalled yet */
    schedule made;
} scheduler;

static void signal_lane_end(scheduler *self, uint16_t lane)
{
    note *unsignalled = self->unsignalled[lane];
    self->unsignalled[lane] = NULL;
    if (!unsignalled || !unsignalled->fenced)
        return;
    unsignalled->fence = (uint32_t)self->made.fences++;
    self->made.commands[self->made.count++] = (schedule_command){SCHEDULE_SIGNAL, lane, .fence = unsignalled->fence};
}

static void wait_for(scheduler *self, uint16_t lane, uint32_t node)
{
    uint16_t other = node < self->placed->graph.count ? self->placed->lane_of[node] : 0;
    if (self->unsignalled[other] == &self->notes[node])
        signal_lane_end(self, other);
    self->made.commands[self->made.count++] = (schedule_command){SCHEDULE_WAIT, lane, .fence = self->notes[node].fence};
}

static void find_fences(scheduler *self)
{
    const backend_graph *graph = &self->placed->graph;
    const uint16_t *lane_of = self->placed->lane_of;
    for (uint32_t i = graph->count; i-- > 0;) {
        const backend_node *node = &graph->nodes[i];
        self->notes[i].fenced |= lane_of[i] != 0 && !self->notes[i].followed;
        self->notes[graph->count].fenced |= lane_of[i] != 0 && node->edge_count == 0;
        for (uint32_t edge = 0; edge < node->edge_count; edge++) {
            uint32_t before = graph->edges[node->first_edge + edge];
            self->notes[before].followed = true;
            self->notes[before].fenced |= lane_of[before] != lane_of[i];
        }
    }
}

static void issue(scheduler *self, uint32_t at)
{
    const backend_graph *graph = &self->placed->graph;
    const backend_node *node = &graph->nodes[at];
    uint16_t lane = self->placed->lane_of[at];
    signal_lane_end(self, lane);
    if (lane != 0 && node->edge_count == 0)
        wait_for(self, lane, graph->count);
    for (uint32_t edge = 0; edge < node->edge_count; edge++)
        if (self->placed->lane_of[graph->edges[node->first_edge + edge]] != lane)
            wait_for(self, lane, graph->edges[node->first_edge + edge]);
    if (node->work.kind != BACKEND_JOIN)
        self->made.commands[self->made.count++] = (schedule_command){SCHEDULE_WORK, lane, .work = node->work};
    self->unsignalled[lane] = &self->notes[at];
}

schedule schedule_of(const lanes *placed)
{
    uint32_t count = placed->graph.count;
    size_t room = 2 * (count + placed->count) + backend_edge_count(&placed->graph);
    scheduler self = {placed, memory_new(count + 1, sizeof(note)), memory_new(placed->count, sizeof(note *)),
                      .made = {memory_new(room, sizeof(schedule_command)), .lanes = placed->count}};
    find_fences(&self);
    self.unsignalled[0] = &self.notes[count];
    for (uint32_t at = 0; at < count; at++)
        issue(&self, at);
    for (uint32_t at = 0; at < count; at++)
        if (placed->lane_of[at] != 0 && !self.notes[at].followed)
            wait_for(&self, 0, at);
    free(self.notes);
    free(self.unsignalled);
    return self.made;
}
