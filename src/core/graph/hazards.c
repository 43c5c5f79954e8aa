/* A treap of spans that tile the address space. A read marks whole subtrees, and a write replaces the spans under it
   with one. */
#include "core/graph/hazards.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct hazards_span {
    uintptr_t start, end;
    struct hazards_span *sides[2];
    uint64_t priority;
    plan_id writer, readers;
    plan_id readers_of_all; /* a join of the tasks that have read every span in this subtree */
    plan_id all_writers;    /* a join of the subtree's writers, if `writers_known` */
    bool writers_known;
} span;

/* One access in progress. */
typedef struct {
    hazards *of;
    plan *order;
    hazards_access access;
} visit;

static plan_id join(const visit *self, plan_id a, plan_id b)
{
    __auto_type recent = &self->of->joins[elements_mix(a, b) % HAZARDS_JOINS];
    if (recent->a != a || recent->b != b)
        *recent = (__typeof__(*recent)){a, b, plan_join(self->order, a, b)};
    return recent->both;
}

static span *new_span(hazards *self, uintptr_t start, uintptr_t end, plan_id writer, plan_id readers)
{
    span *made = memory_new(1, sizeof *made);
    *made = (span){start, end, .priority = elements_mix(0, self->spans_made++), .writer = writer, .readers = readers};
    return made;
}

static void free_spans(span *tree)
{
    for (int side = 0; tree && side < 2; side++)
        free_spans(tree->sides[side]);
    free(tree);
}

/* Moves `readers_of_all` to the span and its children, and forgets `all_writers`. Call before the subtree changes. */
static void push_down(const visit *self, span *tree)
{
    for (int side = 0; side < 2; side++)
        if (tree->sides[side])
            tree->sides[side]->readers_of_all = join(self, tree->sides[side]->readers_of_all, tree->readers_of_all);
    tree->readers = join(self, tree->readers, tree->readers_of_all);
    tree->readers_of_all = PLAN_START;
    tree->writers_known = false;
}

/* Splits a tree into the spans that start below `at`, and the rest. */
static void split(const visit *self, span *tree, uintptr_t at, span **below, span **rest)
{
    if (!tree) {
        *below = *rest = NULL;
        return;
    }
    push_down(self, tree);
    if (tree->start < at) {
        *below = tree;
        split(self, tree->sides[1], at, &tree->sides[1], rest);
    } else {
        *rest = tree;
        split(self, tree->sides[0], at, below, &tree->sides[0]);
    }
}

static span *merge(const visit *self, span *low, span *high)
{
    if (!low || !high)
        return low ? low : high;
    span *top = low->priority > high->priority ? low : high;
    push_down(self, top);
    if (top == low)
        top->sides[1] = merge(self, low->sides[1], high);
    else
        top->sides[0] = merge(self, low, high->sides[0]);
    return top;
}

/* Makes a span start at `at`, by cutting the one that holds it in two. */
static void cut(const visit *self, uintptr_t at)
{
    span *holder = self->of->root, *below, *rest;
    while (holder && (at < holder->start || at >= holder->end))
        holder = holder->sides[at >= holder->end];
    if (!holder || holder->start == at)
        return;
    split(self, self->of->root, at, &below, &rest);
    span *upper = new_span(self->of, at, holder->end, holder->writer, holder->readers);
    holder->end = at;
    self->of->root = merge(self, merge(self, below, upper), rest);
}

static bool touches(const visit *self, uintptr_t start, uintptr_t end)
{
    return start < self->access.end && self->access.start < end;
}

static bool covers(const visit *self, uintptr_t start, uintptr_t end)
{
    return self->access.start <= start && end <= self->access.end;
}

/* Returns a join of the writers that a read must wait for. Here and below, `tree` tiles `start` to `end`. */
static plan_id before_read(const visit *self, span *tree, uintptr_t start, uintptr_t end)
{
    if (!tree || !touches(self, start, end))
        return PLAN_START;
    if (tree->writers_known && covers(self, start, end))
        return tree->all_writers;
    plan_id found = before_read(self, tree->sides[0], start, tree->start);
    if (touches(self, tree->start, tree->end))
        found = join(self, found, tree->writer);
    found = join(self, found, before_read(self, tree->sides[1], tree->end, end));
    if (covers(self, start, end)) {
        tree->all_writers = found;
        tree->writers_known = true;
    }
    return found;
}

/* Returns what a write must wait for: each span's readers, which follow its writer, or else that writer. */
static plan_id before_write(const visit *self, const span *tree, uintptr_t start, uintptr_t end, bool read)
{
    if (!tree || !touches(self, start, end))
        return PLAN_START;
    read = read || tree->readers_of_all;
    plan_id found = join(self, tree->readers_of_all, before_write(self, tree->sides[0], start, tree->start, read));
    if (touches(self, tree->start, tree->end))
        found = join(self, found, read || tree->readers ? tree->readers : tree->writer);
    return join(self, found, before_write(self, tree->sides[1], tree->end, end, read));
}

static void note_read(const visit *self, span *tree, uintptr_t start, uintptr_t end, plan_id task)
{
    if (!tree || !touches(self, start, end))
        return;
    if (covers(self, start, end)) {
        tree->readers_of_all = join(self, tree->readers_of_all, task);
        return;
    }
    if (touches(self, tree->start, tree->end))
        tree->readers = join(self, tree->readers, task);
    note_read(self, tree->sides[0], start, tree->start, task);
    note_read(self, tree->sides[1], tree->end, end, task);
}

static void note_write(const visit *self, plan_id task)
{
    span *below, *written, *above;
    split(self, self->of->root, self->access.start, &below, &written);
    split(self, written, self->access.end, &written, &above);
    free_spans(written);
    written = new_span(self->of, self->access.start, self->access.end, task, PLAN_START);
    self->of->root = merge(self, merge(self, below, written), above);
}

plan_id hazards_before(hazards *self, plan *order, const hazards_access *accesses, size_t count)
{
    plan_id all = PLAN_START;
    for (size_t i = 0; i < count; i++) {
        const visit one = {self, order, accesses[i]};
        all = join(&one, all,
                   one.access.writes ? before_write(&one, self->root, 0, UINTPTR_MAX, false)
                                     : before_read(&one, self->root, 0, UINTPTR_MAX));
    }
    return all;
}

void hazards_note(hazards *self, plan *order, const hazards_access *accesses, size_t count, plan_id task)
{
    if (!self->root)
        self->root = new_span(self, 0, UINTPTR_MAX, PLAN_START, PLAN_START);
    for (size_t i = 0; i < count; i++) {
        const visit one = {self, order, accesses[i]};
        cut(&one, one.access.start);
        cut(&one, one.access.end);
        if (one.access.writes)
            note_write(&one, task);
        else
            note_read(&one, self->root, 0, UINTPTR_MAX, task);
    }
}

void hazards_free(hazards *self)
{
    free_spans(self->root);
    self->root = NULL;
}
