#include "core/memory/data.h"

#include <sys/param.h>

#include "core/memory/transfer.h"

enum { STAGING_BYTES = 64 << 20 };

typedef struct {
    elements_job job;
    stream *on;
    bool on_cpu;
    object *used[3];
    size_t used_count;
    uint64_t runs;
    const type *other_type; /* of a comparison's reference, if that differs */
} elementwise;

static elementwise prepare(elements_action action, buffer *self, stream *on)
{
    return (elementwise){
        .job = {.action = action, .data = self->address, .count = self->count, .stride = self->type->size},
        .on = on,
        .on_cpu = !buffer_reachable(self, context_of(&on->base)),
        .used = {&self->base},
        .used_count = 1,
    };
}

static status submit(const elementwise *work, const elements_job *job)
{
    if (job->count == 0)
        return STATUS_OK;
    if (job->action != ELEMENTS_COMPARE)
        TRY(SCOPE_NOTIFY(on_access, work->used[0], NULL));
    const backend_work elements = {BACKEND_ELEMENTS, .elements = job};
    return (work->on_cpu ? transfer_run_on_cpu : stream_submit)(work->on, elements, work->used, work->used_count);
}

status data_fill(buffer *self, const void *element, stream *on)
{
    transfer_place at;
    TRY(transfer_enter(self, self, on, &at));
    elementwise work = prepare(ELEMENTS_FILL, self, at.on);
    size_t size = self->type->size, word = MIN(self->type->alignment, 8);
    for (size_t done = 0; done < size; done += ELEMENTS_PATTERN_BYTES) {
        size_t part = MIN(size - done, ELEMENTS_PATTERN_BYTES);
        work.job.type = (scalar)(SCALAR_U8 + __builtin_ctzll(word));
        work.job.data = self->address + done;
        work.job.length = part / word;
        memcpy(work.job.pattern, (const char *)element + done, part);
        TRY(submit(&work, &work.job));
    }
    return transfer_leave(at);
}

status data_prefetch(buffer *self, const device *to, stream *on)
{
    if (self->block.kind != BACKEND_MANAGED)
        return FAIL("prefetch moves managed memory, and this buffer's is %s", buffer_memory_names[self->block.kind]);
    if (capture_current())
        return FAIL("a capture or a task cannot hold a prefetch, since a CUDA graph has no node for one");
    if (on && on->base.context != self->base.context)
        return FAIL("the stream belongs to another context than the buffer");
    transfer_place at;
    TRY(transfer_enter(self, self, on, &at));
    TRY(stream_begin(at.on, (object *[]){&self->base}, 1));
    status outcome = self->bytes ? DISPATCH(context_dispatcher(&self->base), prefetch, at.on->native, self->address,
                                            self->bytes, to->ordinal)
                                 : STATUS_OK;
    TRY(stream_end(at.on, outcome));
    return transfer_leave(at);
}

/* Compares the integers with themselves, which reads each and finds nothing to report. */
status data_touch(buffer *self, stream *on)
{
    elementwise work = prepare(ELEMENTS_COMPARE, self, on);
    work.job.type = work.job.other_type = SCALAR_U64;
    work.job.length = 1;
    work.job.other = self->address;
    work.job.other_stride = work.job.stride;
    return submit(&work, &work.job);
}

/* Submits the job for one run of scalars in a struct. Each run gets its own random sequence, and pointers get none. */
static status submit_run(const type *leaf, size_t offset, size_t length, void *data)
{
    elementwise *work = data;
    elements_job job = work->job;
    if (leaf->kind == TYPE_POINTER && job.action == ELEMENTS_RANDOM)
        return STATUS_OK;
    job.type = leaf->kind == TYPE_POINTER ? SCALAR_U64 : (scalar)leaf->code;
    job.other_type = work->other_type ? (scalar)work->other_type->code : job.type;
    job.data += offset;
    job.other = job.other ? job.other + offset : NULL;
    job.length = length;
    job.seed = elements_mix(job.seed, work->runs++);
    return submit(work, &job);
}

status data_random(buffer *self, uint64_t seed, const distribution *drawn_from, stream *on)
{
    transfer_place at;
    TRY(transfer_enter(self, self, on, &at));
    elementwise work = prepare(ELEMENTS_RANDOM, self, at.on);
    work.job.seed = seed;
    work.job.drawn_from = *drawn_from;
    TRY(type_visit(self->type, 0, submit_run, &work));
    return transfer_leave(at);
}

/* One end of a copy: a part of a buffer, or the caller's own memory. */
typedef struct {
    buffer *buffer;
    char *address;
} copy_end;

static status move(copy_end to, copy_end from, size_t size, stream *on)
{
    return transfer_move(to.buffer, from.buffer, &(copy_job){.to = to.address, .from = from.address, .run = size}, on);
}

status data_copy(buffer *to, buffer *from, stream *on)
{
    bool same = to->address == from->address;
    if (!same && buffer_overlaps(to, from))
        return FAIL("the source and the destination overlap; copy through another buffer");
    transfer_place at;
    TRY(transfer_enter(to, from, on, &at));
    TRY(buffer_point_like(to, from));
    TRY(move((copy_end){to, to->address}, (copy_end){from, from->address}, same ? 0 : to->bytes, at.on));
    return transfer_leave(at);
}

status data_write(buffer *self, size_t offset, const void *bytes, size_t size, stream *on)
{
    transfer_place at;
    TRY(transfer_enter(self, self, on, &at));
    if (at.waits)
        return move((copy_end){self, self->address + offset}, (copy_end){NULL, (char *)bytes}, size, at.on);
    buffer *staged;
    TRY(transfer_scratch(context_of(&at.on->base), type_of_scalar(SCALAR_U8), size, BACKEND_PINNED, &staged));
    memcpy(staged->address, bytes, size);
    status outcome = move((copy_end){self, self->address + offset}, (copy_end){staged, staged->address}, size, at.on);
    object_drop(&staged->base);
    return outcome == STATUS_OK ? transfer_leave(at) : outcome;
}

status data_read(buffer *self, size_t offset, void *bytes, size_t size, stream *on)
{
    transfer_place at;
    TRY(transfer_enter(self, self, on, &at));
    return move((copy_end){NULL, bytes}, (copy_end){self, self->address + offset}, size, at.on);
}

/* Compares `count` elements, adding to a verdict in `found`, which the stream's device reaches. */
static status compare_part(elementwise work, copy_end a, copy_end b, size_t count, buffer *found)
{
    work.job.data = a.address;
    work.job.other = b.address;
    work.job.count = count;
    work.job.verdict = (elements_verdict *)found->address;
    work.used[0] = &a.buffer->base;
    work.used[1] = &(b.buffer ? b.buffer : a.buffer)->base;
    work.used[2] = &found->base;
    work.used_count = 3;
    return type_visit(a.buffer->type, 0, submit_run, &work);
}

static bool reachable(const data_elements *side, const context *from)
{
    return side->buffer && buffer_reachable(side->buffer, from);
}

/* Gives `count` of a side's elements from `offset`: in place, or copied to `staging` if there is that buffer. */
static status stage(const data_elements *side, size_t offset, size_t count, buffer *staging, stream *on, copy_end *part)
{
    size_t size = side->type->size;
    copy_end source = {side->buffer, side->address + (side->repeated ? 0 : offset * size)};
    *part = staging ? (copy_end){staging, staging->address} : source;
    return staging ? move(*part, source, (side->repeated ? 1 : count) * size, on) : STATUS_OK;
}

/* Compares in chunks. `scratch` receives the buffers that this allocates: one per staged side, then the verdict's. */
static status compare(elementwise work, const data_elements sides[2], buffer *scratch[3], elements_verdict *verdict)
{
    context *run_by = context_of(&work.on->base);
    size_t total = work.job.count, step = total, widest = MAX(sides[0].type->size, sides[1].type->size);
    TRY(transfer_scratch(run_by, type_of_scalar(SCALAR_U64), 3, work.on_cpu ? BACKEND_PAGEABLE : BACKEND_DEVICE,
                         &scratch[2]));
    for (int i = 0; i < 2; i++) {
        if (!work.on_cpu && !reachable(&sides[i], run_by)) {
            step = sides[i].repeated ? step : MIN(total, STAGING_BYTES / widest);
            TRY(transfer_scratch(run_by, sides[i].type, sides[i].repeated ? 1 : step, BACKEND_DEVICE, &scratch[i]));
        }
    }
    copy_end found = {scratch[2], scratch[2]->address};
    for (size_t done = 0; done < total; done += step) {
        size_t count = MIN(total - done, step);
        copy_end part[2];
        for (int i = 0; i < 2; i++)
            TRY(stage(&sides[i], done, count, scratch[i], work.on, &part[i]));
        elements_verdict here = {UINT64_MAX, verdict->count, verdict->largest};
        TRY(move(found, (copy_end){NULL, (char *)&here}, sizeof here, work.on));
        TRY(compare_part(work, part[0], part[1], count, scratch[2]));
        TRY(move((copy_end){NULL, (char *)&here}, found, sizeof here, work.on));
        here.first = verdict->count ? verdict->first : done + here.first;
        *verdict = here;
    }
    return STATUS_OK;
}

data_elements data_elements_of(buffer *self)
{
    return (data_elements){.buffer = self, .type = self->type, .address = self->address};
}

status data_compare(buffer *a, data_elements b, double rtol, double atol, stream *on, elements_verdict *verdict)
{
    transfer_place at;
    TRY(transfer_enter(a, b.buffer ? b.buffer : a, on, &at));
    const context *run_by = context_of(&at.on->base);
    elementwise work = prepare(ELEMENTS_COMPARE, a, at.on);
    work.job.rtol = rtol;
    work.job.atol = atol;
    work.job.matches_nan = b.matches_nan;
    work.job.other_stride = b.repeated ? 0 : b.type->size;
    work.other_type = type_same(a->type, b.type) ? NULL : b.type;
    work.on_cpu = buffer_on_host(a) && (!b.buffer || buffer_on_host(b.buffer)) &&
                  !(buffer_reachable(a, run_by) && reachable(&b, run_by));
    buffer *scratch[3] = {0};
    *verdict = (elements_verdict){0};
    status outcome = compare(work, (data_elements[]){data_elements_of(a), b}, scratch, verdict);
    for (int i = 0; i < 3; i++)
        object_clear(&scratch[i]);
    object_drain(false);
    return outcome;
}
