#include "core/kernel/host_call.h"

#include "core/capture.h"
#include "core/kernel/host_capture.h"
#include "core/memory/buffer.h"

static void release(object *base)
{
    use_set_clear(&((host_call_bound *)base)->held);
}

static void dispose(object *base)
{
    host_call *call = &((host_call_bound *)base)->call;
    object_unref(&call->function->base);
    free((void *)call->arguments);
    free(call->used);
}

const object_class host_call_bound_class = {.name = "bound call", .release = release, .dispose = dispose};

/* Whether the function's own code may read an argument, which the stream's earlier work may still be writing. */
static bool may_read_on_cpu(const host_call *call)
{
    for (size_t i = 0; i < call->used_count; i++)
        if (call->used[i]->class == &buffer_class && ((const buffer *)call->used[i])->block.kind != BACKEND_DEVICE)
            return true;
    return !context_dispatcher(&call->function->base)->backend->is_gpu;
}

/* Runs one step of a pair with the script's stream locked. That stream holds what the call uses, closed or not. */
static status with_stream(stream *on, const use_set *used, status (*step)(blocking_stream *), blocking_stream *pair)
{
    TRY(stream_begin(on, NULL, 0));
    use_set_retain_all(&on->held, used);
    return stream_end(on, pair ? step(pair) : STATUS_OK);
}

/* A measurement runs on the blocking stream itself, and then needs no events around the call. A failure to join comes
   first, since it tells of a fault, of which the function's own failure is only an effect. */
static status call_on_gpu(host_function *function, stream *on, const use_set *used, unsigned char *values)
{
    blocking_stream *pair = NULL;
    if (on != function->streams.first)
        TRY(blocking_streams_find(&function->streams, on, &pair));
    if (scope_of_work())
        scope_current->blocking = true;
    TRY(with_stream(on, used, blocking_streams_fork, pair));
    status outcome = host_function_invoke(function, values, (pair ? pair->used : on)->native, &(unsigned){0});
    TRY(with_stream(on, used, blocking_streams_join, pair));
    return outcome;
}

static status call_now(const host_call *call, stream *on, const use_set *used, unsigned char *values)
{
    if (may_read_on_cpu(call) && on != call->function->streams.first) {
        TRY(stream_expect_foreign(on)); /* inside a body, this forks the stream */
        TRY(stream_finish(on));
    }
    TRY(stream_expect_foreign(on));
    return call->function->streams.first ? call_on_gpu(call->function, on, used, values)
                                         : host_function_invoke(call->function, values, NULL, &(unsigned){0});
}

/* `holder` is the bound call, or NULL. Either that or all that the call uses must be open. */
static status run(const host_call *call, object *holder, stream *on, host_call_results *results)
{
    host_function *function = call->function;
    if (on->base.context != function->base.context)
        return FAIL("the stream belongs to another context than the host function");
    use_set used = {0};
    object *const *needed = holder ? &holder : call->used;
    size_t count = holder ? 1 : call->used_count;
    memcpy(results->bytes, call->arguments, function->values.bytes);
    results->exist = true;
    TRY(object_acquire(&on->base));
    status outcome = use_set_add_all(&used, needed, count);
    if (outcome == STATUS_OK && capture_current())
        outcome = host_capture_add(call, needed, count, on, results);
    else if (outcome == STATUS_OK)
        outcome = RECORDED(call_now(call, on, &used, results->bytes), OP_CALL, {function->name});
    use_set_clear(&used);
    object_unuse(&on->base);
    return outcome;
}

status host_call_now(const host_call *call, host_call_results *results)
{
    const object *function = &call->function->base;
    TRY(SCOPE_NOTIFY(on_launch, function, call->arguments, call->used, call->used_count));
    return run(call, NULL, &context_of(function)->default_stream, results);
}

status host_call_bind(const host_call *call, host_call_bound **made)
{
    host_call_bound *self;
    TRY(context_new_child(context_of(&call->function->base), sizeof *self, &host_call_bound_class, &self));
    object_ref(&call->function->base);
    self->call =
        (host_call){call->function, (unsigned char *)memory_copy(call->arguments, call->function->values.bytes),
                    (object **)memory_copy(call->used, call->used_count * sizeof(object *)), call->used_count};
    status outcome = use_set_add_all(&self->held, call->used, call->used_count);
    if (outcome != STATUS_OK)
        release(&self->base);
    return object_built(&self->base, outcome, made);
}

status host_call_run(host_call_bound *self, stream *on, host_call_results *results)
{
    TRY(SCOPE_NOTIFY(on_access, &self->base, NULL));
    return run(&self->call, &self->base, on ? on : &context_of(&self->base)->default_stream, results);
}

static status call_body(void *bound, stream *on)
{
    host_call_results ignored;
    return host_call_run(bound, on, &ignored);
}

scope_body host_call_as_body(host_call_bound *self)
{
    return (scope_body){call_body, self, &self->base, .is_host_call = true,
                        .stream = self->call.function->streams.first};
}
