#include "core/scope.h"

#include "core/context.h"

_Thread_local scope *scope_current;

scope *scope_switch(scope *self)
{
    scope *before = scope_current;
    scope_current = self;
    door_attend(self ? self->gate : NULL);
    return before;
}

void scope_begin(scope *self, stream *own, stream_event *origin, door_gate *gate)
{
    *self = (scope){.own = own, .origin = origin, .gate = gate, .lock = PTHREAD_MUTEX_INITIALIZER};
    scope_switch(self);
}

/* Events do not cross between the host and a GPU. There the calling thread does the waiting. */
static bool shares_events(const scope *self, const stream *other)
{
    return context_of(&other->base)->way.backend == context_of(&self->own->base)->way.backend;
}

/* From the origin, not from the present: streams do not wait for one another outside a body either. */
static status fork_stream(scope *self, stream *other)
{
    TRY(keep_add_all(&self->forked, (object *[]){&other->base}, 1));
    return shares_events(self, other) ? stream_wait(other, self->origin) : stream_event_sync(self->origin);
}

RARE status scope_admit(scope *self, stream *used)
{
    if (used->base.context == self->own->base.context)
        self->operations++;
    else
        self->strayed = context_of(&used->base)->device;
    if (used == self->own)
        return STATUS_OK;
    scope_current = NULL; /* the fork is not the body's work */
    pthread_mutex_lock(&self->lock);
    status outcome = keep_contains(&self->forked, &used->base) ? STATUS_OK : fork_stream(self, used);
    pthread_mutex_unlock(&self->lock);
    scope_current = self;
    return outcome;
}

status scope_end(scope *self, status outcome)
{
    scope_current = NULL; /* the gate stays attended: a join may wait */
    for (size_t i = 0; i < self->forked.capacity && outcome == STATUS_OK; i++) {
        stream *other = (stream *)self->forked.slots[i];
        if (other)
            outcome = shares_events(self, other) ? stream_join(self->own, other) : stream_finish(other);
    }
    keep_clear(&self->forked);
    scope_switch(NULL);
    return outcome;
}
