#include "core/graph/executor.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "core/graph/edges.h"
#include "core/graph/schedule.h"

/* No GPU runs more than MAX_STREAMS kernels at once. A graph's branches are bounded too, because CUDA's time to
   instantiate it is its nodes times its branches, and each fork makes new ones unless an edge ties them to old ones. */
enum { MAX_STREAMS = 128, MAX_GRAPH_LANES = 512 };

struct executor {
    object base;
    size_t operations;
    void *native; /* the back end's graph, or NULL if the fields below run the plan on streams */
    schedule order;
    stream **lanes; /* by lane. Lane 0 has none: it is the stream given to executor_run */
    void **fences;  /* the schedule's, then one for the end of a run; made by their first signal */
};

static void release(object *base)
{
    executor *self = (executor *)base;
    dispatcher *via = context_dispatcher(base);
    if (self->native)
        DISPATCH(via, graph_close, self->native);
    for (size_t i = 0; self->fences && i <= self->order.fences; i++)
        if (self->fences[i])
            DISPATCH(via, event_close, self->fences[i]);
    for (size_t i = 1; i < self->order.lanes && self->lanes[i]; i++)
        object_drop(&self->lanes[i]->base);
    free(self->order.commands);
    free(self->lanes);
    free(self->fences);
}

static const object_class executor_class = {.name = "built graph", .release = release};

static status open_lanes(executor *self, const lanes *placed)
{
    self->order = schedule_of(placed);
    self->lanes = memory_new(self->order.lanes, sizeof(stream *));
    self->fences = memory_new(self->order.fences + 1, sizeof(void *));
    for (size_t i = 1; i < self->order.lanes; i++)
        TRY(stream_new(context_of(&self->base), 0, &self->lanes[i]));
    return STATUS_OK;
}

status executor_new(context *owner, const plan *source, bool on_streams, executor **made)
{
    executor *self;
    TRY(context_new_child(owner, sizeof *self, &executor_class, &self));
    self->base.release_waits = owner->dispatcher.backend->is_gpu && !on_streams;
    self->operations = source->operations;
    backend_graph unplaced = edges_of(source);
    lanes placed = lanes_of(&unplaced, on_streams ? MAX_STREAMS : MAX_GRAPH_LANES);
    backend_free_graph(&unplaced);
    status outcome = on_streams ? open_lanes(self, &placed)
                                : DISPATCH(&owner->dispatcher, graph_build, &placed.graph, &self->native);
    lanes_free(&placed);
    if (outcome != STATUS_OK)
        release(&self->base);
    return object_built(&self->base, outcome, made);
}

static status issue(executor *self, schedule_command command, stream *on, object *const used[2])
{
    dispatcher *via = context_dispatcher(&self->base);
    stream *lane = command.lane ? self->lanes[command.lane] : on;
    if (command.kind == SCHEDULE_WORK)
        return stream_submit(lane, command.work, used, 2);
    TRY(stream_begin(lane, used, 2));
    void **fence = &self->fences[command.fence];
    return stream_end(lane, command.kind == SCHEDULE_SIGNAL ? DISPATCH(via, fence_signal, lane->native, fence)
                                                            : DISPATCH(via, stream_wait, lane->native, *fence));
}

static status issue_all(executor *self, stream *on, object *const used[2])
{
    for (size_t i = 0; i < self->order.count; i++) {
        TRY(interrupt_check());
        TRY(issue(self, self->order.commands[i], on, used));
    }
    return STATUS_OK;
}

/* Issues the schedule. After a failure, what was issued still precedes the stream's later work and the next run. */
static status run_on_lanes(executor *self, stream *on, object *const used[2])
{
    uint32_t end = (uint32_t)self->order.fences;
    if (self->fences[end])
        TRY(issue(self, (schedule_command){SCHEDULE_WAIT, .fence = end}, on, used));
    status outcome = issue_all(self, on, used);
    for (size_t i = 1; outcome != STATUS_OK && i < self->order.lanes; i++)
        TRY(stream_join(on, self->lanes[i]));
    TRY(issue(self, (schedule_command){SCHEDULE_SIGNAL, .fence = end}, on, used));
    return outcome;
}

status executor_run(executor *self, object *holder, stream *on)
{
    object *const used[] = {holder, &self->base};
    if (!self->native)
        return run_on_lanes(self, on, used);
    TRY(stream_begin(on, used, 2));
    dispatcher *via = context_dispatcher(&self->base);
    return stream_end(on, RECORDER_QUEUING(DISPATCH(via, graph_launch, on->native, self->native), self->operations));
}
