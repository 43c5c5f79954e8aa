/* Finds out whether the kernel timer makes a body slower. CUPTI times a kernel by adding code to each of its blocks,
   which can nearly double the time of many short blocks. Events add only a few microseconds. A sample is `calls`
   calls, and the time of the body must not depend on its data, unless that is restored. */
#pragma once

#include "measure/timer.h"

/* Whether that timer's tracing can slow any body. The other functions are only for such a timer. */
bool tracing_cost_is_possible(const timer *on);
/* Whether a subject that was timed at `seconds` a call has so many blocks that events might be the better timer. */
bool tracing_cost_is_likely(const timer *on, const subject *timed, size_t calls, double seconds);
/* Calls the subject a few times, and makes it SUBJECT_UNTRACED if tracing slows it by more than events do. */
status tracing_cost_judge(timer *on, subject *judged, size_t calls);
/* Likewise, but if events add no more than their own overhead to the kernel timer's reading. */
status tracing_cost_prefer_events(timer *on, subject *judged, size_t calls);
