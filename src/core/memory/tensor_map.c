/* The driver gives one error code for all of these limits, so they are checked here, where each can be named. */
#include "core/memory/tensor_map.h"

enum { ALIGNMENT = 16 };

static void release(object *base)
{
    object_unuse(&((tensor_map *)base)->of->base);
}

static void dispose(object *base)
{
    object_unref(&((tensor_map *)base)->of->base);
}

const object_class tensor_map_class = {.name = "tensor map", .release = release, .dispose = dispose};

status tensor_map_check(const buffer *of)
{
    int rank = of->shape.rank;
    size_t row = of->shape.extents[rank - 1] * of->type->size;
    if (of->type->kind != TYPE_SCALAR)
        return FAIL("a tensor map needs a buffer of numbers, not of %s", of->type->name);
    if (rank > BACKEND_TENSOR_RANK)
        return FAIL("a tensor map has at most %d dimensions, and the buffer has %d", BACKEND_TENSOR_RANK, rank);
    for (int i = 0; i < rank; i++)
        if (of->shape.extents[i] == 0 || of->shape.extents[i] > 1ULL << 32)
            return FAIL("a tensor map needs each dimension to be from 1 to 2^32, and one is %zu", of->shape.extents[i]);
    if (rank > 1 && row % ALIGNMENT)
        return FAIL("a tensor map needs rows of a multiple of %d bytes, and the buffer's have %zu", ALIGNMENT, row);
    if ((uintptr_t)of->address % ALIGNMENT)
        return FAIL("a tensor map needs a buffer that begins at a multiple of %d bytes", ALIGNMENT);
    if (!buffer_reachable(of, context_of(&of->base)))
        return FAIL("a tensor map needs memory that the device can reach (device, pinned or managed)");
    return STATUS_OK;
}

static status check_box(const backend_tensor *tensor, const device *on)
{
    uint64_t row = (uint64_t)tensor->box[0] * elements_size(tensor->type), bytes = row;
    for (unsigned i = 1; i < tensor->rank; i++)
        bytes *= tensor->box[i];
    if (row % ALIGNMENT)
        return FAIL("the box's last dimension must span a multiple of %d bytes, and spans %d", ALIGNMENT, (int)row);
    if (tensor->swizzle && row > tensor->swizzle)
        return FAIL("with swizzle = %u the box's last dimension may span that many bytes, and spans %d",
                    tensor->swizzle, (int)row);
    if (bytes > (uint64_t)on->facts.shared_limit)
        return FAIL("the box has %llu bytes, and a block's shared memory at most %d", (unsigned long long)bytes,
                    (int)on->facts.shared_limit);
    if (tensor->fill_nan && (tensor->type < SCALAR_F16 || tensor->type > SCALAR_F64))
        return FAIL("fill = \"nan\" needs a buffer of f16, bf16, f32 or f64");
    return STATUS_OK;
}

status tensor_map_new(buffer *of, backend_tensor wanted, tensor_map **made)
{
    context *owner = context_of(&of->base);
    wanted.address = of->address;
    wanted.type = (scalar)of->type->code;
    wanted.rank = (unsigned)of->shape.rank;
    for (unsigned i = 0; i < wanted.rank; i++)
        wanted.extents[i] = of->shape.extents[wanted.rank - 1 - i];
    TRY(check_box(&wanted, owner->device));
    tensor_map *self;
    TRY(context_new_child(owner, sizeof *self, &tensor_map_class, &self));
    object_ref(&of->base);
    self->of = of;
    self->tensor = wanted;
    status outcome = DISPATCH(&owner->dispatcher, tensor_map, &wanted, self->encoded);
    return object_built(&self->base, outcome == STATUS_OK ? object_acquire(&of->base) : outcome, made);
}
