#include "core/memory/foreign.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "core/capture.h"

typedef struct {
    stream *of; /* with a reference */
    pthread_t reader;
} exposure;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static exposure *exposures;
static size_t exposure_count;

/* Tells the body or the capture that other code may queue work on the stream. Workers inside a capture are refused: one
   worker's launch pauses the driver's capture mode, and another's library could queue work in that gap. */
static status expect_work_on(stream *self)
{
    for (const scope *each = scope_of_work(); each; each = each->outer)
        if (each->capture && each->parallel_loops > 0)
            return FAIL("the workers of a parallel_for inside a capture or a task cannot use a library; call it before "
                        "or after them");
    return capture_current() ? capture_include_stream(capture_current(), self) : stream_expect_foreign(self);
}

static void forget_unused(void)
{
    for (size_t i = exposure_count; i-- > 0;) {
        object *each = &exposures[i].of->base;
        if (!each->counted->open_use) {
            exposures[i] = exposures[--exposure_count];
            object_unref(each);
        }
    }
}

status foreign_expose_stream(stream *self)
{
    if (!context_dispatcher(&self->base)->backend->is_gpu)
        return FAIL_AS(STATUS_UNAVAILABLE, "stream.handle needs a CUDA device: the host device has no CUDA streams");
    pthread_mutex_lock(&lock);
    forget_unused();
    size_t i = 0;
    while (i < exposure_count && !(exposures[i].of == self && pthread_equal(exposures[i].reader, pthread_self())))
        i++;
    if (i == exposure_count) {
        exposures = memory_resize(exposures, ++exposure_count, sizeof *exposures);
        exposures[i] = (exposure){self, pthread_self()};
        object_ref(&self->base);
    }
    pthread_mutex_unlock(&lock);
    TRY(SCOPE_NOTIFY(on_library_call));
    return expect_work_on(self);
}

status foreign_expose_memory(buffer *self)
{
    TRY(object_acquire(&self->base));
    buffer_expose(self);
    object_unuse(&self->base);
    TRY(SCOPE_NOTIFY(on_access, &self->base, NULL));
    return capture_current() ? capture_hold(capture_current(), &self->base) : STATUS_OK;
}

static status expect_work_on_exposed(context *owner)
{
    use_set found = {0};
    pthread_mutex_lock(&lock);
    forget_unused();
    for (exposure *each = exposures; each - exposures < (ptrdiff_t)exposure_count; each++)
        if (context_of(&each->of->base) == owner && pthread_equal(each->reader, pthread_self()))
            use_set_add_all(&found, (object *[]){&each->of->base}, 1);
    pthread_mutex_unlock(&lock);
    status outcome = scope_of_work() ? expect_work_on(&owner->default_stream) : STATUS_OK;
    for (use_set_cursor at = {.set = &found}; outcome == STATUS_OK && use_set_next(&at);)
        outcome = expect_work_on((stream *)at.item);
    use_set_clear(&found);
    return outcome;
}

static status enter_on_host(context *owner)
{
    if (capture_current())
        return FAIL_AS(STATUS_UNAVAILABLE,
                       "a call in a capture or a task needs a CUDA device: the host device can only run it at once");
    TRY(context_sync(owner));
    return stream_expect_foreign(&owner->default_stream);
}

static status poll_null_stream(context *owner, bool *null_busy)
{
    *null_busy = false;
    return capture_current() ? DISPATCH(&owner->dispatcher, foreign_null_busy, null_busy) : STATUS_OK;
}

/* In a capture this first waits for the null stream, so that any work found there afterwards is this call's. */
static status enter_on_gpu(context *owner)
{
    for (bool null_busy;;) {
        TRY(poll_null_stream(owner, &null_busy));
        if (!null_busy)
            return expect_work_on_exposed(owner);
        TRY(interrupt_sleep());
    }
}

status foreign_enter(foreign_call *call, context *owner)
{
    *call = (foreign_call){.owner = owner};
    TRY(SCOPE_NOTIFY(on_library_call));
    TRY(object_acquire(&owner->base));
    status outcome = owner->dispatcher.backend->is_gpu ? enter_on_gpu(owner) : enter_on_host(owner);
    if (outcome == STATUS_OK)
        call->outer = dispatch_hold_context(&owner->dispatcher);
    else
        object_unuse(&owner->base);
    return outcome;
}

/* Marks the streams busy again, since a wait inside the call may have found them idle. */
static status leave_gpu(const foreign_call *call)
{
    bool null_busy;
    TRY(expect_work_on_exposed(call->owner));
    TRY(SCOPE_NOTIFY_ARRAYS(on_library_call));
    TRY(poll_null_stream(call->owner, &null_busy));
    if (null_busy)
        return FAIL("the call queued work on CUDA's null stream, which cannot be captured; give the library the body's "
                    "stream.handle");
    return STATUS_OK;
}

status foreign_leave(foreign_call *call)
{
    object *owner = &call->owner->base;
    dispatch_hold_context(call->outer);
    status outcome = call->owner->dispatcher.backend->is_gpu && !object_closed(owner) ? leave_gpu(call) : STATUS_OK;
    object_unuse(owner);
    return outcome;
}
