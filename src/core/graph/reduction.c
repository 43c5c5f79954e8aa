/* Takes a block of the shown nodes at a time, and passes one bit for each of them down the plan. That keeps the memory
   linear. A pass stops at the last node that an edge from its block could reach. */
#include "core/graph/reduction.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"

enum { WORDS = 4, BLOCK = 64 * WORDS };

/* The block's nodes that a node follows: `near` by a path with no shown node between, and `far` by a path with one. */
typedef struct {
    uint64_t near[WORDS], far[WORDS];
} ancestry;

typedef struct {
    const plan *source;
    const plan_id *shown;
    size_t count;
    plan_id *last_use;
    ancestry *passed_on;
    reduction *found;
} reducer;

static status add_edges(reduction *found, const ancestry *of, size_t block, size_t to)
{
    for (size_t word = 0; word < WORDS; word++) {
        for (uint64_t bits = of->near[word] & ~of->far[word]; bits; bits &= bits - 1) {
            if (found->count == REDUCTION_MAX_EDGES)
                return FAIL("the drawing would have more than %d edges", REDUCTION_MAX_EDGES);
            if ((found->count & (found->count - 1)) == 0)
                found->edges = memory_resize(found->edges, 2 * found->count, sizeof *found->edges);
            found->edges[found->count][0] = (uint32_t)(block + 64 * word + (size_t)__builtin_ctzll(bits));
            found->edges[found->count++][1] = (uint32_t)to;
        }
    }
    return STATUS_OK;
}

static ancestry inherit(const reducer *self, plan_id id, plan_id first)
{
    ancestry sum = {0};
    for (int which = 0; which < 2; which++) {
        plan_id before = self->source->nodes[id].after[which];
        for (int word = 0; word < WORDS && before >= first; word++) {
            sum.near[word] |= self->passed_on[before].near[word];
            sum.far[word] |= self->passed_on[before].far[word];
        }
    }
    return sum;
}

static status reduce_block(reducer *self, size_t block)
{
    size_t next = block, end = block + BLOCK < self->count ? block + BLOCK : self->count;
    for (plan_id first = self->shown[block], id = first, horizon = self->shown[end - 1]; id <= horizon; id++) {
        ancestry own = inherit(self, id, first);
        if (next < self->count && self->shown[next] == id) {
            TRY(add_edges(self->found, &own, block, next));
            for (int word = 0; word < WORDS; word++) {
                own.far[word] |= own.near[word];
                own.near[word] = 0;
            }
            if (next < end)
                own.near[(next - block) / 64] = 1ULL << (next - block) % 64;
            next++;
        }
        self->passed_on[id] = own;
        for (int word = 0; word < WORDS; word++)
            if (own.near[word] && self->last_use[id] > horizon)
                horizon = self->last_use[id];
    }
    return interrupt_check();
}

status reduction_of(const plan *source, const plan_id *shown, size_t count, reduction *found)
{
    reducer self = {source,
                    shown,
                    count,
                    memory_new(source->last + 1, sizeof(plan_id)),
                    memory_new(source->last + 1, sizeof(ancestry)),
                    found};
    *found = (reduction){0};
    for (plan_id id = 1; id <= source->last; id++)
        self.last_use[source->nodes[id].after[0]] = self.last_use[source->nodes[id].after[1]] = id;
    status outcome = STATUS_OK;
    for (size_t block = 0; block < count && outcome == STATUS_OK; block += BLOCK)
        outcome = reduce_block(&self, block);
    free(self.last_use);
    free(self.passed_on);
    return outcome;
}
