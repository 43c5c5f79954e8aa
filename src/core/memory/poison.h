/* The first contents of a script's buffer, chosen so that no check passes by luck. The elements are poison. After them
   comes a guard: BACKEND_GUARD_BYTES that nothing may change. Both differ from one buffer to the next. */
#pragma once

#include "core/memory/buffer.h"

/* Whether to use poison and a guard. Not under compute-sanitizer, from which they would hide bad reads and writes. */
bool poison_wanted(const context *owner);
/* Writes the poison and the guard to a new allocation, and has finished when it returns. */
status poison_fill(buffer *self);
/* Gives how far the last changed byte lies into the guard of the allocation that holds `self`, or 0. It repairs the
   guard, so that the next kernel is not blamed. It waits as data_read does. */
status poison_check_guard(buffer *self, stream *on, size_t *overrun);
