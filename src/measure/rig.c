#include "measure/rig.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "measure/clocks.h"
#include "profile/activity.h"

/* A gate expires when the body waits where the door cannot see it, in a C module say. Twice running is no accident. */
enum { MOST_EXPIRIES = 2 };
static const double LEAST_GATE_SECONDS = 0.1, MOST_GATE_SECONDS = 1;

static stream *stream_of(const rig *self)
{
    return &self->context->default_stream;
}

static bool on_gpu(const rig *self)
{
    return self->context->way.backend->is_gpu;
}

static void drop_event(stream_event *event)
{
    if (event)
        object_drop(&event->base);
}

/* `subject` is NULL for a reset, which may work anywhere. */
static status run(rig *self, scope_body body, size_t calls, stream_event *origin, door_gate *gate, rig_subject *subject)
{
    scope within;
    double started = clock_now();
    scope_begin(&within, stream_of(self), origin, gate);
    within.forks_expected = subject && subject->forks;
    TRY(scope_end(&within, scope_call(&within, body, calls)));
    if (!subject)
        return STATUS_OK;
    subject->host_seconds = (clock_now() - started) / (double)calls;
    subject->operations = within.operations ? (within.operations + calls - 1) / calls : within.foreign;
    subject->escapes |= within.escaped;
    subject->forks = (within.forks + calls - 1) / calls;
    const device *elsewhere = within.strayed;
    if (elsewhere && !subject->operations)
        return FAIL("all of the body's work is in another context (on %s) than the measurement; name that one with "
                    "the option context",
                    elsewhere->id);
    return STATUS_OK;
}

static status run_calls(rig *self, rig_subject *subject, size_t calls, stream_event *origin, door_gate *gate)
{
    if (!subject->replay)
        return run(self, subject->body, calls, origin, gate, subject);
    TRY(run(self, graph_as_body(subject->replay), 1, origin, gate, subject));
    subject->host_seconds /= (double)calls;
    subject->operations = (subject->operations + calls - 1) / calls;
    return STATUS_OK;
}

static status run_to_end(rig *self, scope_body body, rig_subject *subject)
{
    stream_event *origin;
    TRY(stream_mark(stream_of(self), &origin));
    status outcome = run(self, body, 1, origin, NULL, subject);
    drop_event(origin);
    return outcome == STATUS_OK ? stream_sync(stream_of(self)) : outcome;
}

/* Leaves the device idle, with the garbage of earlier calls released. */
static status get_ready(rig *self, rig_subject *subject, flush_state cache)
{
    if (subject->reset.call)
        TRY(run_to_end(self, subject->reset, NULL));
    stream_collect();
    TRY(RECORDED_IF(cache != FLUSH_WARM, flush_queue(&self->flusher, stream_of(self), cache), OP_FLUSH));
    return stream_sync(stream_of(self));
}

static status close_gate(rig *self, const rig_subject *subject, size_t calls, door_gate *gate)
{
    double limit = fmin(LEAST_GATE_SECONDS + 2 * (double)calls * subject->host_seconds, MOST_GATE_SECONDS);
    return subject->expiries < MOST_EXPIRIES ? stream_gate(stream_of(self), limit, &gate->signals) : STATUS_OK;
}

static status queue_between(rig *self, rig_subject *subject, size_t calls, door_gate *gate, stream_event *ends[2])
{
    TRY(close_gate(self, subject, calls, gate));
    TRY(stream_mark(stream_of(self), &ends[0]));
    TRY(run_calls(self, subject, calls, ends[0], gate->signals ? gate : NULL));
    return stream_mark(stream_of(self), &ends[1]);
}

static status time_events(rig *self, rig_subject *subject, size_t calls, rig_sample *sample)
{
    door_gate gate = {0};
    stream_event *ends[2] = {0};
    status outcome = queue_between(self, subject, calls, &gate, ends);
    if (gate.signals)
        door_open_gate(&gate, NULL);
    if (outcome == STATUS_OK)
        outcome = stream_event_elapsed(ends[0], ends[1], &sample->seconds);
    drop_event(ends[0]);
    drop_event(ends[1]);
    TRY(outcome);
    subject->behind_gate = (size_t)gate.queued / calls;
    bool expired = !gate.signals || gate.signals->expired;
    subject->expiries = expired ? subject->expiries + 1 : 0;
    sample->ungated = gate.opened_by ? gate.opened_by : expired ? "time_limit" : NULL;
    return STATUS_OK;
}

static status kernel_totals(rig *self, backend_kernel_totals *totals)
{
    return on_gpu(self) ? activity_totals(self->context, totals) : DOOR(&self->context->way, kernel_totals, totals);
}

static double seconds_between(struct timeval from, struct timeval to)
{
    return (double)(to.tv_sec - from.tv_sec) + 1e-6 * (double)(to.tv_usec - from.tv_usec);
}

static status time_wall(rig *self, rig_subject *subject, size_t calls, stream_event *origin, rig_sample *sample)
{
    struct rusage before, after;
    TRY(stream_event_sync(origin));
    getrusage(RUSAGE_SELF, &before);
    double started = clock_now();
    TRY(run_calls(self, subject, calls, origin, NULL));
    TRY(stream_finish(stream_of(self)));
    sample->seconds = clock_now() - started;
    getrusage(RUSAGE_SELF, &after);
    sample->user = seconds_between(before.ru_utime, after.ru_utime);
    sample->system = seconds_between(before.ru_stime, after.ru_stime);
    return STATUS_OK;
}

static status time_kernels(rig *self, rig_subject *subject, size_t calls, stream_event *origin, rig_sample *sample)
{
    backend_kernel_totals before, after;
    TRY(kernel_totals(self, &before));
    TRY(run_calls(self, subject, calls, origin, NULL));
    TRY(stream_finish(stream_of(self)));
    TRY(kernel_totals(self, &after));
    if (after.count == before.count)
        return FAIL("the body ran no kernel, so the kernel timer has nothing to time; copies need timer = \"events\"");
    subject->kernels = (after.count - before.count + calls - 1) / calls;
    subject->longest = after.longest;
    sample->seconds = 1e-9 * (double)(after.nanoseconds - before.nanoseconds);
    return STATUS_OK;
}

status rig_time(rig *self, rig_subject *subject, size_t calls, rig_sample *sample)
{
    *sample = (rig_sample){0};
    TRY(get_ready(self, subject, self->cache));
    if (self->timer == RIG_EVENTS) {
        TRY(time_events(self, subject, calls, sample));
    } else {
        stream_event *origin;
        TRY(stream_mark(stream_of(self), &origin));
        status outcome = (self->timer == RIG_WALL ? time_wall : time_kernels)(self, subject, calls, origin, sample);
        drop_event(origin);
        TRY(outcome);
    }
    sample->seconds /= (double)calls;
    sample->user /= (double)calls;
    sample->system /= (double)calls;
    return STATUS_OK;
}

status rig_prime(rig *self, rig_subject *subject)
{
    TRY(get_ready(self, subject, FLUSH_WARM));
    return run_to_end(self, subject->body, subject);
}

status rig_capture(rig *self, rig_subject *subject, size_t calls)
{
    TRY(graph_capture(self->context, subject->body, calls, &subject->replay));
    return run_to_end(self, graph_as_body(subject->replay), NULL);
}

void rig_stop_timing(rig *self)
{
    if (self->tracing)
        activity_stop(self->context);
    self->tracing = false;
}

/* Flushing by writing would leave dirty lines, whose eviction would be counted as the body's writes. */
static status count_pass(rig *self, rig_subject *subject, session *counters, bool *finished)
{
    if (self->cache == FLUSH_WARM)
        TRY(rig_prime(self, subject));
    TRY(get_ready(self, subject, self->cache == FLUSH_WARM ? FLUSH_WARM : FLUSH_CLEAN));
    TRY(session_start_pass(counters));
    TRY(run_to_end(self, subject->body, subject));
    return session_stop_pass(counters, finished);
}

status rig_count(rig *self, rig_subject *subject, session *counters)
{
    status outcome = STATUS_OK;
    for (bool finished = false; !finished && outcome == STATUS_OK;)
        outcome = count_pass(self, subject, counters, &finished);
    if (outcome != STATUS_OK)
        session_abort(counters);
    return outcome;
}

static status take_turn(device *on)
{
    while (atomic_exchange(&on->measuring, true)) {
        TRY(interrupt_check());
        usleep(200);
    }
    return STATUS_OK;
}

static status set_up(rig *self)
{
    device *of = self->context->device;
    TRY(context_sync(self->context));
    /* NVML is slow to start, and the GPU would idle between the last sample and its reading. */
    DOOR(&of->way, device_sense, of->ordinal, &(backend_readings){0});
    TRY(clocks_await(self->context, &self->tick));
    if (self->timer == RIG_WALL)
        self->tick = 1e-9;
    if (self->timer == RIG_KERNEL && on_gpu(self)) {
        TRY(activity_start(self->context));
        self->tracing = true;
    }
    return STATUS_OK;
}

status rig_open(rig *self, context *on, rig_timer timer, flush_state cache)
{
    if (scope_current)
        return FAIL("a measurement cannot start inside the body or the reset of another, a capture or a task");
    *self = (rig){.context = on, .timer = timer, .cache = cache};
    TRY(take_turn(on->device));
    status outcome = object_acquire(&on->base);
    if (outcome != STATUS_OK)
        on->device->measuring = false;
    else if ((outcome = set_up(self)) != STATUS_OK)
        rig_close(self);
    return outcome;
}

void rig_close(rig *self)
{
    rig_stop_timing(self);
    flush_free(&self->flusher);
    object_drain(false);
    self->context->device->measuring = false;
    object_unuse(&self->context->base);
}
