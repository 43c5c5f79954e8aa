/* Records a call of a host function in a capture or a task. */
#pragma once

#include "core/kernel/host_call.h"

/* On a GPU the function runs once, now, and the work that it queues is recorded. On the host device the call itself is
   recorded, and has no results. `results` has a copy of the arguments, and the graph holds `used`. */
status host_capture_add(const host_call *call, object *const *used, size_t count, stream *on,
                        host_call_results *results);
