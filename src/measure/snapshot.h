/* Copies of parts of buffers, which can be put back. A copy lies on the buffer's device while that has room to spare,
   and else on the host. Not locked; starts as zeros. */
#pragma once

#include "base/intervals.h"
#include "core/memory/buffer.h"

/* Some of the memory of an allocation or of a module. */
typedef struct {
    object *owner;
    buffer_pointees *pointees; /* the owner's */
    backend_memory kind;
    interval addresses;
} snapshot_region;

typedef struct {
    buffer *original; /* a view of the region */
    buffer *store;    /* holds the copy; small pieces share one */
    char *copy;
} snapshot_piece;

typedef struct {
    snapshot_piece *pieces;
    size_t count;
    intervals covered;      /* what it was asked to save */
    snapshot_region *added; /* the part of that which snapshot_save has yet to copy */
    size_t added_count;
    char *no_room; /* why a part of what it covers has no copy, or NULL */
} snapshot;

snapshot_region snapshot_region_of(const buffer *of);
/* Adds what is not yet covered of the region, for snapshot_save to copy. The region's owner must have a use. */
void snapshot_add(snapshot *self, snapshot_region region);
/* Copies what was added, and waits. Memory in the context of `on`, which may be NULL, is copied on that stream, and
   other memory on its default stream. Lack of room is no failure: it sets `no_room`. */
status snapshot_save(snapshot *self, stream *on);
/* Saves the present contents of what `like` has copies of, where that is `within`. */
status snapshot_save_like(snapshot *self, const snapshot *like, const intervals *within);
/* Whether the snapshot covers any address that is in both sets. */
bool snapshot_covers_any(const snapshot *self, const intervals *one, const intervals *other);
/* Puts back the saved bytes that lie `within`, and waits. No other work may be using that memory. */
status snapshot_restore(const snapshot *self, const intervals *within);
void snapshot_free(snapshot *self);
