#include "core/memory/poison.h"

#include "backend/cpu.h"
#include "base/toolkit.h"
#include "core/memory/data.h"

typedef struct {
    unsigned char bytes[BACKEND_GUARD_BYTES];
} guard;

/* Returns a pseudo-random byte for that allocation and index, and never a common one such as 0, 1 or 255. */
static unsigned char odd_byte(const buffer *of, size_t place)
{
    return (unsigned char)(0x81 + elements_mix(of->base.serial, place) % 0x70);
}

/* Returns the guard's bytes. Every second one is 0x3E, which makes the guard a small finite number in the wider
   floating-point types. A NaN would not do, since adding to it might not change it. */
static guard guard_of(const buffer *of)
{
    guard made;
    for (size_t i = 0; i < sizeof made.bytes; i++)
        made.bytes[i] = i % 2 ? 0x3E : odd_byte(of, i);
    return made;
}

/* Sets the bits that make the scalar a NaN, wherever in the word it lies. */
static status note_nan_bits(const type *leaf, size_t offset, size_t length, void *bits)
{
    if (leaf->kind == TYPE_SCALAR && leaf->code >= SCALAR_F16)
        *(uint32_t *)bits |= leaf->size == 1 ? UINT32_MAX : 0xFFF0FF80;
    return STATUS_OK;
}

/* Returns the fill word: a NaN, which equals nothing, for floats, and neither 0 nor -1 for integers. */
static uint32_t poison_of(const buffer *of)
{
    uint32_t word = 0;
    for (size_t i = 0; i < sizeof word; i++)
        word = word << 8 | odd_byte(of, BACKEND_GUARD_BYTES + i);
    type_visit(of->type, 0, note_nan_bits, &word);
    return word;
}

bool poison_wanted(const context *owner)
{
    return !owner->dispatcher.backend->is_gpu || !toolkit_sanitizes();
}

status poison_fill(buffer *self)
{
    const guard wanted = guard_of(self);
    uint64_t word = poison_of(self);
    if (!buffer_on_host(self))
        return DISPATCH(context_dispatcher(&self->base), poison, &self->block, (uint32_t)word, wanted.bytes);
    cpu_elements(&(elements_job){.action = ELEMENTS_FILL,
                                 .type = SCALAR_U64,
                                 .data = self->block.address,
                                 .count = self->bytes / sizeof word + 1,
                                 .stride = sizeof word,
                                 .length = 1,
                                 .pattern = {word << 32 | word}});
    memcpy((char *)self->block.address + self->bytes, wanted.bytes, sizeof wanted.bytes);
    return STATUS_OK;
}

/* Reads and repairs the guard through `self`, since the allocation's own handle may be closed. */
static status check_guard(buffer *self, stream *on, size_t *overrun)
{
    const buffer *whole = buffer_allocation(self);
    if (!whole || !whole->guarded)
        return STATUS_OK;
    guard wanted = guard_of(whole), found;
    size_t offset = (size_t)(whole->address + whole->bytes - self->address);
    TRY(data_read(self, offset, found.bytes, sizeof found, on));
    *overrun = sizeof found;
    while (*overrun > 0 && found.bytes[*overrun - 1] == wanted.bytes[*overrun - 1])
        --*overrun;
    return *overrun ? data_write(self, offset, wanted.bytes, sizeof wanted, on) : STATUS_OK;
}

status poison_check_guard(buffer *self, stream *on, size_t *overrun)
{
    *overrun = 0;
    return OBJECT_USING(&self->base, check_guard(self, on, overrun));
}
