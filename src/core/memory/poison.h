/* What a script's new buffer holds, so that no check of it passes by luck. Its elements are poison, and after them
   comes a guard: BACKEND_GUARD_BYTES that nothing may change. Both differ from one buffer to the next. */
#pragma once

#include "core/memory/buffer.h"

/* False under compute-sanitizer, from which they would hide writes past the end and reads of unwritten memory. */
bool poison_wanted(const context *owner);
/* Writes both to the block of a new allocation, and has finished when it returns. */
status poison_fill(buffer *self);
/* Gives how many bytes into the guard of the allocation that holds `self` the last change lies, or 0. It mends the
   guard, so that the next kernel is not blamed. It waits as data_read does. */
status poison_check_guard(buffer *self, stream *on, size_t *overrun);
