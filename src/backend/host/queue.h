/* The host device's streams and events. A stream is a thread, started by its first task, that runs tasks in order. */
#pragma once

#include "backend/backend.h"

/* Queues `run` on a copy of `data`. Waits while the queue is full. */
status queue_submit(void *stream, void (*run)(const void *data), const void *data, size_t size);

status queue_open(void *context, int priority, bool blocking, void **stream);
status queue_finish(void *context, void *stream, double timeout);
status queue_wait(void *context, void *stream, void *event);
status queue_close(void *context, void *stream);
status queue_record(void *context, void *stream, void **event);
status queue_signal(void *context, void *stream, void **fence);
status queue_event_finish(void *context, void *event, double timeout);
status queue_event_elapsed(void *context, void *from, void *to, double *seconds);
status queue_event_close(void *context, void *event);
status queue_gate(void *context, void *stream, double limit, volatile gate_signals **signals);
