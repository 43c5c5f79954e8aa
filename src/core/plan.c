#include "core/plan.h"

#include <stdlib.h>

#include "base/memory.h"

static plan_id add_node(plan *self, plan_id a, plan_id b, backend_work work)
{
    if (self->last + 1 >= self->capacity) {
        self->capacity = self->capacity ? 2 * self->capacity : 4;
        self->nodes = memory_resize(self->nodes, self->capacity, sizeof *self->nodes);
    }
    self->nodes[++self->last] = (plan_node){{a, b}, work};
    self->operations += backend_operations(work);
    self->needs_streams |= work.kind == BACKEND_FOREIGN && work.foreign->stands_alone;
    return self->last;
}

plan_id plan_join(plan *self, plan_id a, plan_id b)
{
    if (a == PLAN_START || b == PLAN_START || a == b)
        return a > b ? a : b;
    return add_node(self, a, b, (backend_work){.kind = BACKEND_JOIN});
}

plan_id plan_mark(plan *self, plan_id after)
{
    return add_node(self, after, PLAN_START, (backend_work){.kind = BACKEND_JOIN});
}

static backend_work copy_work(backend_work work)
{
    if (work.kind == BACKEND_LAUNCH) {
        backend_launch *launch = memory_new(1, sizeof *launch + work.launch->bytes);
        *launch = *work.launch;
        launch->arguments = memcpy(launch + 1, work.launch->arguments, launch->bytes);
        work.launch = launch;
    } else if (work.kind != BACKEND_JOIN) {
        work.details = memory_copy(work.details, work.kind == BACKEND_COPY      ? sizeof *work.copy
                                                 : work.kind == BACKEND_FOREIGN ? sizeof *work.foreign
                                                                                : sizeof *work.elements);
    }
    return work;
}

static status check_room(const plan *self, size_t operations, size_t nodes)
{
    if (self->operations + operations > PLAN_MAX_OPERATIONS)
        return FAIL("a graph or a flow holds at most %d operations", PLAN_MAX_OPERATIONS);
    if (self->last + nodes > PLAN_MAX_NODES)
        return FAIL("a graph or a flow holds at most %d dependencies", PLAN_MAX_NODES);
    return STATUS_OK;
}

status plan_add(plan *self, plan_id *tail, backend_work work, object *const *used, size_t count)
{
    TRY(check_room(self, backend_operations(work), 1));
    TRY(use_set_add_all(&self->held, used, count));
    *tail = add_node(self, *tail, PLAN_START, copy_work(work));
    return STATUS_OK;
}

status plan_append(plan *self, plan_id *tail, const plan *part)
{
    TRY(check_room(self, part->operations, part->last));
    use_set_retain_all(&self->held, &part->held);
    use_set_retain_all(&self->declared, &part->declared);
    plan_id shift = self->last, start = *tail;
    MEMORY_AUTO bool *followed = memory_new(part->last + 1, sizeof *followed);
    for (plan_id id = 1; id <= part->last; id++) {
        const plan_id *after = part->nodes[id].after;
        followed[after[0]] = followed[after[1]] = true;
        add_node(self, after[0] ? shift + after[0] : start, after[1] ? shift + after[1] : PLAN_START,
                 copy_work(part->nodes[id].work));
    }
    *tail = part->last ? PLAN_START : start;
    for (plan_id id = 1; id <= part->last; id++)
        if (!followed[id])
            *tail = plan_join(self, *tail, shift + id);
    return STATUS_OK;
}

void plan_free(plan *self)
{
    for (plan_id id = 1; id <= self->last; id++)
        free((void *)self->nodes[id].work.details);
    free(self->nodes);
    use_set_clear(&self->held);
    use_set_clear(&self->declared);
    *self = (plan){0};
}
