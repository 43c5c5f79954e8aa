/* A GPU's streams share a few hardware queues, and a command that must wait for a kernel holds up all streams on its
   queue. So nodes are issued breadth first, and a fence is signalled only when its lane moves on or something needs it:
   by then the kernels that can run beside it have been issued. */
#include "core/schedule.h"

#include <stdlib.h>

#include "base/memory.h"

/* Steps count the nodes in the order of issue, from 1. Step 0 is the start, on lane 0. */
typedef struct {
    uint32_t node, fence; /* the fence plus 1, or 0 if nothing waits for it on another lane */
    uint16_t lane;
    bool followed;
    size_t first_wait;
} step;

typedef struct {
    const backend_graph *graph;
    step *steps;
    uint32_t *step_of;
    uint32_t *waits; /* the steps that each step waits for */
    size_t wait_count;
    uint32_t tails[SCHEDULE_MOST_LANES];
    uint32_t awaited[SCHEDULE_MOST_LANES][SCHEDULE_MOST_LANES]; /* by a lane, the latest step of another */
    uint32_t unsignalled[SCHEDULE_MOST_LANES];                  /* a fence plus 1 */
    schedule made;
} scheduler;

static void sort_by_depth(scheduler *self)
{
    const backend_graph *graph = self->graph;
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
    for (uint32_t i = 0; i < graph->count; i++)
        self->steps[self->step_of[i] = ++next[depths[i]]].node = i;
    free(depths);
    free(next);
}

static uint32_t step_before(const scheduler *self, const backend_node *node, uint32_t edge)
{
    return self->step_of[self->graph->edges[node->first_edge + edge]];
}

/* Behind a node that it waits for anyway, or on a new lane. Only past the last lane does it wait for a stranger. */
static uint16_t choose_lane(scheduler *self, const backend_node *node)
{
    uint16_t chosen = SCHEDULE_MOST_LANES;
    for (uint32_t edge = 0; edge < node->edge_count; edge++) {
        uint32_t before = step_before(self, node, edge);
        if (self->tails[self->steps[before].lane] == before && self->steps[before].lane < chosen)
            chosen = self->steps[before].lane;
    }
    if (chosen < SCHEDULE_MOST_LANES)
        return chosen;
    if (self->made.lanes < SCHEDULE_MOST_LANES)
        return (uint16_t)self->made.lanes++;
    for (uint16_t lane = chosen = 0; lane < SCHEDULE_MOST_LANES; lane++)
        chosen = self->tails[lane] < self->tails[chosen] ? lane : chosen;
    return chosen;
}

static void add_wait(scheduler *self, uint32_t on)
{
    if (!self->steps[on].fence)
        self->steps[on].fence = (uint32_t)++self->made.fences;
    self->waits[self->wait_count++] = on;
}

static void place(scheduler *self, uint32_t at)
{
    const backend_node *node = &self->graph->nodes[self->steps[at].node];
    uint16_t lane = self->steps[at].lane = choose_lane(self, node);
    uint32_t *awaited = self->awaited[lane], latest[SCHEDULE_MOST_LANES] = {0};
    self->steps[at].first_wait = self->wait_count;
    for (uint32_t edge = 0; edge < node->edge_count; edge++) {
        uint32_t before = step_before(self, node, edge), *of_its_lane = &latest[self->steps[before].lane];
        self->steps[before].followed = true;
        *of_its_lane = before > *of_its_lane ? before : *of_its_lane;
    }
    for (size_t other = 0; other < self->made.lanes; other++)
        if (other != lane && latest[other] > awaited[other])
            add_wait(self, awaited[other] = latest[other]);
    if (node->edge_count == 0 && lane != 0 && !self->tails[lane])
        add_wait(self, 0);
    self->tails[lane] = at;
}

/* Work that is a join only signals what the lane owes. */
static void issue(scheduler *self, schedule_command command)
{
    uint32_t *fence = &self->unsignalled[command.lane];
    if (*fence)
        self->made.commands[self->made.count++] =
            (schedule_command){SCHEDULE_SIGNAL, command.lane, .fence = *fence - 1};
    *fence = 0;
    if (command.kind == SCHEDULE_WAIT || command.work.kind != BACKEND_JOIN)
        self->made.commands[self->made.count++] = command;
}

static void issue_step(scheduler *self, const step *next, size_t last_wait, backend_work work)
{
    for (size_t i = next->first_wait; i < last_wait; i++) {
        const step *before = &self->steps[self->waits[i]];
        if (self->unsignalled[before->lane] == before->fence)
            issue(self, (schedule_command){SCHEDULE_WORK, .lane = before->lane});
        issue(self, (schedule_command){SCHEDULE_WAIT, next->lane, .fence = before->fence - 1});
    }
    issue(self, (schedule_command){SCHEDULE_WORK, next->lane, .work = work});
    self->unsignalled[next->lane] = next->fence;
}

schedule schedule_of(const backend_graph *graph)
{
    uint32_t count = graph->count;
    size_t edges = count ? graph->nodes[count - 1].first_edge + graph->nodes[count - 1].edge_count : 0;
    scheduler *self = memory_new(1, sizeof *self);
    self->graph = graph;
    self->steps = memory_new(count + 2, sizeof(step));
    self->step_of = memory_new(count, sizeof(uint32_t));
    self->waits = memory_new(edges + (size_t)2 * SCHEDULE_MOST_LANES, sizeof(uint32_t));
    sort_by_depth(self);
    for (uint32_t at = 1; at <= count; at++)
        place(self, at);
    step *end = &self->steps[count + 1];
    end->first_wait = self->wait_count;
    for (size_t lane = 1; lane < self->made.lanes; lane++)
        if (!self->steps[self->tails[lane]].followed)
            add_wait(self, self->tails[lane]);

    self->made.commands = memory_new(count + self->wait_count + self->made.fences, sizeof(schedule_command));
    self->unsignalled[0] = self->steps[0].fence;
    for (const step *next = self->steps + 1; next < end; next++)
        issue_step(self, next, next[1].first_wait, graph->nodes[next->node].work);
    issue_step(self, end, self->wait_count, (backend_work){BACKEND_JOIN});
    schedule made = self->made;
    free(self->steps);
    free(self->step_of);
    free(self->waits);
    free(self);
    return made;
}
