/* What the operations on buffers' contents share: where one runs, and the moving of bytes between any two memories. */
#pragma once

#include "core/capture.h"
#include "core/memory/buffer.h"

/* Where an operation runs. One with no stream comes after all earlier work and before all later work: outside a body by
   waiting, and inside one by joining and forking. */
typedef struct {
    stream *on;
    bool waits;
    scope *within;
} transfer_place;

/* Chooses the place. `on` may be NULL, and `a` may be `b`. An operation that only queues ends with transfer_leave. */
status transfer_enter(const buffer *a, const buffer *b, stream *on, transfer_place *at);
status transfer_leave(transfer_place at);

/* Waits for the stream, then does a copy or an elementwise job on the CPU. For memory that the device cannot reach. */
status transfer_run_on_cpu(stream *on, backend_work work, object *const *used, size_t count);
/* Copies bytes. One of the buffers may be NULL, for the caller's own memory. A job with strides must be between
   memories that the stream's device reaches, or both on the host, or else be pitched. */
status transfer_move(buffer *to, buffer *from, const copy_job *job, stream *on);
/* For RECORDED_WORK: describes a copy, either of whose buffers may be NULL. */
#define TRANSFER_CALL(to, from, dimensions, size) \
    transfer_direction(to, from), {transfer_name(from), transfer_name(to)}, .number = (dimensions), .bytes = (size)
operation transfer_direction(const buffer *to, const buffer *from);
const char *transfer_name(const buffer *side);

status transfer_scratch(context *owner, type *of, size_t count, backend_memory kind, buffer **made);
