#include "measure/snapshot.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "core/memory/transfer.h"

/* A store is a buffer for copies. From LARGE_STORE_BYTES on, it is worth asking how much the device has free. */
enum { MIN_STORE_BYTES = 256 << 10, LARGE_STORE_BYTES = 256 << 20, ALIGNMENT = 256 };

snapshot_region snapshot_region_of(const buffer *of)
{
    uint64_t begin = (uintptr_t)of->address;
    return (snapshot_region){of->owner, of->pointees, of->block.kind, {begin, begin + of->bytes}};
}

void snapshot_add(snapshot *self, snapshot_region region)
{
    const interval whole = region.addresses;
    for (interval rest = whole; intervals_next_outside(&self->covered, &rest, &region.addresses);) {
        self->added = memory_resize(self->added, self->added_count + 1, sizeof *self->added);
        self->added[self->added_count++] = region;
        object_retain(region.owner);
    }
    intervals_add(&self->covered, whole);
}

/* Allocates on the host if the store would take over half of the device's free memory, which the body may need. */
static status make_store(const buffer *original, buffer **made)
{
    context *owner = context_of(&original->base);
    type *bytes = type_of_scalar(SCALAR_U8);
    size_t size = MAX(original->bytes, MIN_STORE_BYTES), available = SIZE_MAX;
    bool on_device = !buffer_on_host(original);
    if (on_device && size >= LARGE_STORE_BYTES)
        TRY(context_free_memory(owner, &available));
    status outcome = on_device && size <= available / 2 ? transfer_scratch(owner, bytes, size, BACKEND_DEVICE, made)
                                                        : STATUS_NO_MEMORY;
    return outcome == STATUS_NO_MEMORY ? transfer_scratch(owner, bytes, size, BACKEND_PAGEABLE, made) : outcome;
}

/* Places the piece's copy after the previous piece's, if it fits in that store, or else in a new store. */
static status find_room(snapshot_piece *piece, const snapshot_piece *before)
{
    const buffer *own = piece->original;
    if (before && before->original->base.context == own->base.context &&
        before->original->block.kind == own->block.kind) {
        size_t taken = roundup((size_t)(before->copy - before->store->address) + before->original->bytes, ALIGNMENT);
        if (taken + own->bytes <= before->store->bytes) {
            object_hold(&before->store->base);
            piece->store = before->store;
            piece->copy = piece->store->address + taken;
            return STATUS_OK;
        }
    }
    TRY(make_store(own, &piece->store));
    piece->copy = piece->store->address;
    return STATUS_OK;
}

static status add_piece(snapshot *self, const snapshot_region *region)
{
    snapshot_piece piece;
    const buffer_request request = {type_of_scalar(SCALAR_U8),
                                    {1, {region->addresses.end - region->addresses.begin}},
                                    region->kind,
                                    .numa_node = -1};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    TRY(buffer_view(region->owner, region->pointees, (void *)region->addresses.begin, &request, &piece.original));
    status outcome = find_room(&piece, self->count ? &self->pieces[self->count - 1] : NULL);
    if (outcome != STATUS_OK) {
        object_drop(&piece.original->base);
        return outcome;
    }
    object_retain(&piece.original->base); /* a handle's own use would end when the context closes */
    object_retain(&piece.store->base);
    self->pieces = memory_resize(self->pieces, self->count + 1, sizeof *self->pieces);
    self->pieces[self->count++] = piece;
    return STATUS_OK;
}

static int by_address(const void *a, const void *b)
{
    uint64_t first = ((const snapshot_region *)a)->addresses.begin,
             second = ((const snapshot_region *)b)->addresses.begin;
    return (first > second) - (first < second);
}

/* Makes one piece of each run of adjacent regions, such as a flow's slices. */
static status add_pieces(snapshot *self)
{
    qsort(self->added, self->added_count, sizeof *self->added, by_address);
    for (const snapshot_region *next = self->added, *end = next + self->added_count; next < end;) {
        snapshot_region run = *next++;
        for (; next < end && next->owner == run.owner && next->addresses.begin == run.addresses.end; next++)
            run.addresses.end = next->addresses.end;
        TRY(add_piece(self, &run));
    }
    return STATUS_OK;
}

static void forget_added(snapshot *self)
{
    for (; self->added_count > 0; self->added_count--)
        object_unuse(self->added[self->added_count - 1].owner);
}

/* Returns the piece's addresses, or none once its context is closed. */
static interval addresses_of(const snapshot_piece *piece)
{
    return object_closed(&piece->original->base) ? (interval){0} : snapshot_region_of(piece->original).addresses;
}

static stream *stream_for(const snapshot_piece *piece, stream *preferred)
{
    context *owner = context_of(&piece->original->base);
    return preferred && context_of(&preferred->base) == owner ? preferred : &owner->default_stream;
}

/* Waits for the streams of the pieces from `first` on, once for each run of pieces on one stream. */
static status wait_for_pieces(const snapshot *self, size_t first, stream *preferred)
{
    for (const stream *last = NULL; first < self->count; first++) {
        stream *on = stream_for(&self->pieces[first], preferred);
        if (on != last)
            TRY(stream_finish(on));
        last = on;
    }
    return STATUS_OK;
}

static status save(snapshot *self, stream *on)
{
    size_t first = self->count;
    status outcome = self->no_room ? STATUS_OK : add_pieces(self);
    if (outcome == STATUS_NO_MEMORY)
        self->no_room = memory_format("%s", status_message());
    else
        TRY(outcome);
    for (size_t i = first; i < self->count; i++) {
        const snapshot_piece *each = &self->pieces[i];
        const copy_job job = {each->copy, each->original->address, .run = each->original->bytes};
        TRY(interrupt_check());
        TRY(transfer_move(each->store, each->original, &job, stream_for(each, on)));
    }
    return wait_for_pieces(self, first, on);
}

status snapshot_save(snapshot *self, stream *on)
{
    status outcome = self->added_count ? RECORDED(save(self, on), OP_SAVE) : STATUS_OK;
    forget_added(self);
    return outcome;
}

status snapshot_save_like(snapshot *self, const snapshot *like, const intervals *within)
{
    for (size_t i = 0; i < like->count; i++) {
        snapshot_region region = snapshot_region_of(like->pieces[i].original);
        for (interval rest = addresses_of(&like->pieces[i]); intervals_next_inside(within, &rest, &region.addresses);)
            snapshot_add(self, region);
    }
    return snapshot_save(self, NULL);
}

bool snapshot_covers_any(const snapshot *self, const intervals *one, const intervals *other)
{
    for (size_t i = 0; i < self->covered.count; i++)
        for (interval rest = self->covered.items[i], part; intervals_next_inside(one, &rest, &part);)
            if (intervals_next_inside(other, &part, &(interval){0}))
                return true;
    return false;
}

static status restore(const snapshot *self, const intervals *within)
{
    for (size_t i = 0; i < self->count; i++) {
        const snapshot_piece *piece = &self->pieces[i];
        const interval whole = addresses_of(piece);
        TRY(interrupt_check());
        for (interval rest = whole, part; intervals_next_inside(within, &rest, &part);) {
            size_t offset = part.begin - whole.begin;
            const copy_job job = {piece->original->address + offset, piece->copy + offset,
                                  .run = part.end - part.begin};
            TRY(transfer_move(piece->original, piece->store, &job, stream_for(piece, NULL)));
        }
    }
    return wait_for_pieces(self, 0, NULL);
}

status snapshot_restore(const snapshot *self, const intervals *within)
{
    return RECORDED_IF(self->count, restore(self, within), OP_RESTORE);
}

void snapshot_free(snapshot *self)
{
    for (size_t i = 0; i < self->count; i++) {
        object_unuse(&self->pieces[i].original->base);
        object_unuse(&self->pieces[i].store->base);
        object_drop(&self->pieces[i].original->base);
        object_drop(&self->pieces[i].store->base);
    }
    forget_added(self);
    free(self->pieces);
    free(self->added);
    free(self->no_room);
    intervals_free(&self->covered);
    *self = (snapshot){0};
}
