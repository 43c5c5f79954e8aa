#include "core/scope.h"

#include "base/interrupt.h"
#include "core/capture.h"
#include "core/context.h"

_Thread_local scope *scope_current;
_Atomic(scope_observer *) scope_array_observer;
bool (*scope_finalizing)(void);

scope *scope_switch(scope *self)
{
    scope *before = scope_current;
    scope_current = self;
    dispatch_set_gate(self ? self->gate : NULL);
    return before;
}

/* Locks the scope and suspends it on this thread, since forks and joins are not the body's work. The gate still opens
   before anything that would wait behind it. */
static void lock(scope *self)
{
    pthread_mutex_lock(&self->lock);
    scope_current = NULL;
}

static status unlock(scope *self, status outcome)
{
    scope_current = self;
    pthread_mutex_unlock(&self->lock);
    return outcome;
}

static void forget_origin(scope *self)
{
    object_clear(&self->origin);
    use_set_clear(&self->forked);
}

void scope_begin(scope *self, stream *own, stream_event *origin, dispatch_gate *gate)
{
    dispatch_count_bodies(1);
    if (origin)
        object_hold(&origin->base);
    *self = (scope){.own = own, .origin = origin, .gate = gate, .lock = PTHREAD_MUTEX_INITIALIZER};
    self->outer = scope_switch(self);
}

status scope_end(scope *self, status outcome)
{
    if (outcome == STATUS_OK)
        outcome = scope_join(self);
    use_set_clear(&self->used);
    forget_origin(self);
    scope_switch(self->outer);
    dispatch_count_bodies(-1);
    return outcome;
}

/* Whether events can order the two streams. Between the host and a GPU they cannot, so the calling thread waits. */
static bool shares_events(const scope *self, const stream *other)
{
    return context_dispatcher(&other->base)->backend == context_dispatcher(&self->own->base)->backend;
}

status scope_join(scope *self)
{
    if (self->capture)
        return capture_join_all(self->capture);
    status outcome = STATUS_OK;
    lock(self);
    for (use_set_cursor at = {.set = &self->used}; outcome == STATUS_OK && use_set_next(&at);) {
        stream *other = (stream *)at.item;
        outcome = shares_events(self, other) ? stream_join(self->own, other) : stream_finish(other);
    }
    return unlock(self, outcome);
}

/* Records the new origin only for a body that is known to fork, since an event costs time. */
status scope_advance(scope *self)
{
    if (self->capture)
        return capture_join_all(self->capture);
    lock(self);
    forget_origin(self);
    return unlock(self, self->forks || self->forks_expected ? stream_mark(self->own, &self->origin) : STATUS_OK);
}

status scope_call(scope *self, scope_body body, size_t calls)
{
    for (size_t i = 0; i < calls; i++) {
        TRY(interrupt_check());
        if (i > 0) {
            TRY(scope_join(self));
            use_set_clear(&self->used);
            TRY(scope_advance(self));
        }
        TRY(body.call(body.data, self->own));
    }
    return STATUS_OK;
}

/* Makes `other` wait for the origin only, not for later work: outside a body, too, streams run independently. */
static status fork_stream(scope *self, stream *other)
{
    if (!self->origin)
        TRY(stream_mark(self->own, &self->origin));
    TRY(use_set_add_all(&self->forked, (object *[]){&other->base}, 1));
    use_set_retain(&self->used, &other->base);
    self->forks++;
    return shares_events(self, other) ? stream_wait(other, self->origin) : stream_event_sync(self->origin);
}

RARE status scope_before_queue(scope *self, stream *used, size_t operations)
{
    if (used->base.context == self->own->base.context)
        self->operations += operations;
    else
        self->other_device = context_of(&used->base)->device;
    if (used == self->own)
        return STATUS_OK;
    lock(self);
    return unlock(self, use_set_contains(&self->forked, &used->base) ? STATUS_OK : fork_stream(self, used));
}
