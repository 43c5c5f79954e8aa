#include "core/kernel/blocking_streams.h"

#include "base/memory.h"
#include "core/scope.h"

static void remove_pair(blocking_streams *self, blocking_stream **link)
{
    blocking_stream *pair = *link;
    *link = pair->next;
    if (pair->fence)
        DISPATCH(&self->owner->dispatcher, event_close, pair->fence);
    if (pair->used->blocking)
        object_drop(&pair->used->base);
    object_unref(&pair->given->base);
    free(pair);
}

/* Removes the pairs of released streams. Not inside a body, where that would open a measurement's gate. */
static void remove_unused(blocking_streams *self)
{
    for (blocking_stream **link = &self->all; *link && !scope_current;) {
        if ((*link)->given->base.counted->uses == 0)
            remove_pair(self, link);
        else
            link = &(*link)->next;
    }
}

static status add_pair(blocking_streams *self, stream *given, bool own, blocking_stream **added)
{
    stream *used = &self->owner->null_stream;
    if (own)
        TRY(stream_new_blocking(self->owner, given->priority, &used));
    object_ref(&given->base);
    *added = memory_new(1, sizeof **added);
    pthread_mutex_lock(&self->lock);
    remove_unused(self);
    **added = (blocking_stream){self->all, given, used, NULL};
    self->all = *added;
    pthread_mutex_unlock(&self->lock);
    return STATUS_OK;
}

status blocking_streams_open(blocking_streams *self, context *owner, bool own)
{
    blocking_stream *pair;
    if (!owner->dispatcher.backend->is_gpu)
        return STATUS_OK;
    *self = (blocking_streams){owner, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(add_pair(self, &owner->default_stream, own, &pair));
    self->first = pair->used;
    object_ref(&self->first->base);
    return STATUS_OK;
}

void blocking_streams_close(blocking_streams *self)
{
    while (self->all)
        remove_pair(self, &self->all);
}

void blocking_streams_free(blocking_streams *self)
{
    if (self->first)
        object_unref(&self->first->base);
}

status blocking_streams_find(blocking_streams *self, stream *given, blocking_stream **found)
{
    pthread_mutex_lock(&self->lock);
    for (*found = self->all; *found && (*found)->given != given;)
        *found = (*found)->next;
    pthread_mutex_unlock(&self->lock);
    return *found ? STATUS_OK : add_pair(self, given, self->first->blocking, found);
}

static status order(blocking_stream *pair, const stream *first, const stream *second)
{
    dispatcher *via = context_dispatcher(&pair->given->base);
    TRY(DISPATCH(via, fence_signal, first->native, &pair->fence));
    return DISPATCH(via, stream_wait, second->native, pair->fence);
}

status blocking_streams_fork(blocking_stream *pair)
{
    return order(pair, pair->given, pair->used);
}

status blocking_streams_join(blocking_stream *pair)
{
    return order(pair, pair->used, pair->given);
}
