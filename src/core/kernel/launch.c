#include "core/kernel/launch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/capture.h"

static void release(object *base)
{
    launch_bound *self = (launch_bound *)base;
    use_set_clear(&self->held);
    object_drop(&self->stream->base);
}

static void dispose(object *base)
{
    object_unref(&((launch_bound *)base)->stream->base);
    object_unref(&((launch_bound *)base)->kernel->base);
    free(((launch_bound *)base)->call.arguments);
    free(((launch_bound *)base)->call.further);
}

const object_class launch_bound_class = {.name = "bound launch", .release = release, .dispose = dispose};

static status check_threads(const kernel *self, uint64_t threads)
{
    if (threads > (uint64_t)self->facts.max_threads)
        return FAIL("a block of %" PRIu64 " threads is too large: %s allows %" PRId64, threads, self->name,
                    self->facts.max_threads);
    return STATUS_OK;
}

RARE static status check_required(const kernel *self, const unsigned block[3])
{
    const unsigned *required = self->required.block;
    if (memcmp(block, required, sizeof self->required.block) != 0)
        return FAIL("block must be { %u, %u, %u } or left out, since %s has that in __block_size__ or .reqntid",
                    required[0], required[1], required[2], self->name);
    return STATUS_OK;
}

/* Opts in to all of the device's shared memory, not just `bytes`: kernel objects of one function share the setting. */
static status allow_shared(kernel *self, uint64_t bytes)
{
    if (bytes <= self->shared_allowed)
        return STATUS_OK;
    context *owner = context_of(&self->base);
    int64_t limit = owner->device->facts.shared_limit - (self->facts.shared_bytes > 0 ? self->facts.shared_bytes : 0);
    if (bytes > (uint64_t)limit)
        return FAIL("shared = %" PRIu64 " is too large: %s can have %" PRId64 " bytes of dynamic shared memory on %s",
                    bytes, self->name, limit, owner->device->id);
    TRY(OBJECT_USING(&self->base, DISPATCH(&owner->dispatcher, kernel_allow_shared, self->function, (unsigned)limit)));
    self->shared_allowed = (unsigned)limit;
    return STATUS_OK;
}

static status choose_stream(const kernel *self, stream *wanted, stream **chosen)
{
    if (wanted && wanted->base.context != self->base.context)
        return FAIL("the stream belongs to another context than the kernel");
    *chosen = wanted ? wanted : &context_of(&self->base)->default_stream;
    return STATUS_OK;
}

RARE static status add_clusters(const launch_request *request, backend_launch *call)
{
    const int64_t *demanded = request->kernel->facts.cluster;
    for (int i = 0; i < 3; i++) {
        if (demanded[0] && request->cluster[i] != (uint64_t)demanded[i])
            return FAIL("cluster must be { %d, %d, %d } or left out, since %s has that in __cluster_dims__",
                        (int)demanded[0], (int)demanded[1], (int)demanded[2], call->name);
        if (request->grid[i] % request->cluster[i])
            return FAIL("grid %c is %" PRIu64 ", which is not a multiple of the cluster's %" PRIu64, "xyz"[i],
                        request -> grid[i], request -> cluster[i]);
        call->cluster[i] = (unsigned)request->cluster[i];
    }
    call->counts_clusters = request->kernel->required.counts_clusters;
    return STATUS_OK;
}

/* Checks a cluster or cooperative launch, whose blocks must be on the device at the same time. */
RARE static status check_together(const launch_request *request, backend_launch *call)
{
    object *target = &request->kernel->base;
    call->cooperative = request->cooperative;
    if (request->cluster[0])
        TRY(add_clusters(request, call));
    return OBJECT_USING(target, DISPATCH(context_dispatcher(target), launch_check, call));
}

static status prepare(const launch_request *request, backend_launch *call, stream **on)
{
    static const uint64_t grid_limits[] = {INT32_MAX, 65535, 65535}, block_limits[] = {1024, 1024, 64};
    kernel *target = request->kernel;
    *call = (backend_launch){.function = target->function,
                             .name = target->name,
                             .shared = (unsigned)request->shared,
                             .programmatic = request->programmatic,
                             .carveout = request->carveout,
                             .count = target->params.count,
                             .bytes = target->params.bytes,
                             .arguments = request->arguments,
                             .offsets = target->params.offsets};
    for (int i = 0; i < 3; i++) {
        if (request->block[i] > block_limits[i])
            return FAIL("block %c is %" PRIu64 ", above the limit of %" PRIu64, "xyz"[i], request -> block[i],
                        block_limits[i]);
        if (request->grid[i] > grid_limits[i])
            return FAIL("grid %c is %" PRIu64 ", above the limit of %" PRIu64, "xyz"[i], request -> grid[i],
                        grid_limits[i]);
        call->grid[i] = (unsigned)request->grid[i];
        call->block[i] = (unsigned)request->block[i];
    }
    if (target->required.block[0])
        TRY(check_required(target, call->block));
    TRY(check_threads(target, request->block[0] * request->block[1] * request->block[2]));
    TRY(allow_shared(target, request->shared));
    if (request->cluster[0] || request->cooperative)
        TRY(check_together(request, call));
    return choose_stream(target, request->stream, on);
}

static status submit(stream *on, const backend_launch *call, object *const *used, size_t count)
{
    return RECORDED_WORK(stream_submit(on, (backend_work){BACKEND_LAUNCH, .launch = call}, used, count), OP_LAUNCH,
                         {call->name}, .grid = call->grid, .block = call->block);
}

status launch_now(const launch_request *request)
{
    backend_launch call;
    stream *on;
    TRY(prepare(request, &call, &on));
    TRY(SCOPE_NOTIFY(on_launch, &request->kernel->base, request->arguments, request->used, request->used_count));
    return submit(on, &call, request->used, request->used_count);
}

status launch_bind(const launch_request *request, launch_bound **made)
{
    backend_launch call;
    stream *on;
    launch_bound *self;
    TRY(prepare(request, &call, &on));
    TRY(context_new_child(context_of(&request->kernel->base), sizeof *self, &launch_bound_class, &self));
    object_ref(&request->kernel->base);
    object_ref(&on->base);
    object_hold(&on->base);
    self->kernel = request->kernel;
    self->stream = on;
    self->call = call;
    self->call.arguments = (unsigned char *)memory_copy(call.arguments, call.bytes);
    status outcome = use_set_add_all(&self->held, request->used, request->used_count);
    if (outcome != STATUS_OK)
        release(&self->base);
    return object_built(&self->base, outcome, made);
}

status launch_run(launch_bound *self, stream *on)
{
    TRY(choose_stream(self->kernel, on ? on : self->stream, &on));
    TRY(SCOPE_NOTIFY(on_access, &self->base, NULL));
    return submit(on, &self->call, (object *[]){&self->base}, 1);
}

bool launch_writes(const signature *params, const unsigned char *arguments, const object *item)
{
    for (size_t i = 0; item->class == &buffer_class && i < params->count; i++) {
        const signature_param *param = &params->params[i];
        const char *address = ((const buffer *)item)->address;
        for (size_t at = 0; !param->read_only && at + sizeof address <= param->size; at++)
            if (memcmp(arguments + params->offsets[i] + at, &address, sizeof address) == 0)
                return true;
    }
    return false;
}

status launch_occupancy(kernel *self, uint64_t threads, uint64_t shared, int *blocks, double *fraction)
{
    context *owner = context_of(&self->base);
    int64_t capacity;
    const unsigned *required = self->required.block;
    unsigned required_threads = required[0] * required[1] * required[2];
    if (required_threads && threads != required_threads)
        return FAIL("%s runs only with blocks of %u threads, by its __block_size__ or .reqntid", self->name,
                    required_threads);
    TRY(check_threads(self, threads));
    TRY(allow_shared(self, shared));
    TRY(OBJECT_USING(&self->base,
                     DISPATCH(&owner->dispatcher, kernel_occupancy, self->function, (int)threads, shared, blocks)));
    TRY(DISPATCH(&owner->device->dispatcher, device_attribute, owner->device->ordinal, "max_threads_per_multiprocessor",
                 &capacity));
    uint64_t warps = (threads + 31) / 32;
    *fraction = (double)(warps * 32) * *blocks / (double)capacity;
    return STATUS_OK;
}
