#include "measure/timer.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "core/kernel/persisting_l2.h"
#include "core/memory/array.h"
#include "core/peer.h"
#include "measure/clocks.h"
#include "measure/kernel_timer.h"

enum { MAX_LATE_SAVES = 8, MAX_LATE_PEERS = 8, MAX_INCOMPLETE = 8 };

static stream *stream_of(const timer *self)
{
    return &self->context->default_stream;
}

/* Gives the subject its own set-aside of L2. Where no flush follows, it also resets the persisting lines that another
   subject has left, which would take that much of the cache from this one. */
static status prepare_set_aside(timer *self, const subject *next)
{
    if (next->null_stream == SUBJECT_NULL_USED) /* by a library that gpulua has given no stream */
        self->context->device->may_persist = true;
    if (self->cache == FLUSH_WARM && self->latest && self->latest != next)
        TRY(persisting_l2_reset(self->context));
    self->latest = next;
    return persisting_l2_set_aside(self->context, next->body.handle);
}

status timer_get_ready(timer *self, subject *next)
{
    TRY(prepare_set_aside(self, next));
    TRY(subject_reset(next, self->context));
    TRY(array_refresh(self->context));
    stream_collect();
    TRY(other_gpus_flush(&self->inputs.remote, self->cache));
    TRY(device_await_clearing(self->context->device));
    TRY(RECORDED_IF(self->cache != FLUSH_WARM, flush_queue(&self->filler, stream_of(self), self->cache), OP_FLUSH));
    return stream_sync(stream_of(self));
}

/* Waits for the body's work. Other code that was never given a stream can have used only the null stream. */
static status finish(timer *self, const subject *timed)
{
    TRY(stream_finish(subject_stream(timed, self->context)));
    if (!subject_may_queue_unseen(timed, self->context) && !(subject_calls_host(timed) && timed->body.stream))
        return STATUS_OK;
    bool null_busy = timed->foreign;
    if (!null_busy)
        TRY(DISPATCH(&self->context->dispatcher, foreign_null_busy, &null_busy));
    return null_busy ? context_sync_foreign(self->context, NULL) : STATUS_OK;
}

static double seconds_between(struct timeval from, struct timeval to)
{
    return (double)(to.tv_sec - from.tv_sec) + 1e-6 * (double)(to.tv_usec - from.tv_usec);
}

static status time_wall(timer *self, subject *timed, size_t calls, stream_event *origin, subject_sample *sample)
{
    struct rusage before, after;
    TRY(stream_event_sync(origin));
    getrusage(RUSAGE_SELF, &before);
    double started = clock_now();
    TRY(subject_queue(timed, self->context, calls, origin, NULL));
    TRY(finish(self, timed));
    sample->seconds = clock_now() - started;
    getrusage(RUSAGE_SELF, &after);
    sample->user = seconds_between(before.ru_utime, after.ru_utime);
    sample->system = seconds_between(before.ru_stime, after.ru_stime);
    return STATUS_OK;
}

static status trace(timer *self, subject *timed, size_t calls, stream_event *origin, kernel_totals *after)
{
    TRY(subject_queue(timed, self->context, calls, origin, NULL));
    TRY(finish(self, timed));
    return kernel_timer_read(self->context, after);
}

static status time_kernels(timer *self, subject *timed, size_t calls, stream_event *origin, subject_sample *sample)
{
    kernel_totals before, after;
    TRY(kernel_timer_read(self->context, &before));
    kernel_timer_log(self->context, timed->log);
    status outcome = trace(self, timed, calls, origin, &after);
    kernel_timer_log(self->context, NULL);
    TRY(outcome);
    if (timed->memory.launches_children)
        return FAIL("the body's code has child launches, which the kernel timer cannot see; use timer = \"events\"");
    if (after.count == before.count)
        return FAIL("the body ran no kernel, so the kernel timer has nothing to time; copies need timer = \"events\"");
    timed->kernels = (after.count - before.count + calls - 1) / calls;
    timed->blocks = (after.blocks - before.blocks) / calls;
    sample->seconds = 1e-9 * (double)(after.nanoseconds - before.nanoseconds);
    return STATUS_OK;
}

/* Takes one sample, whose times are those of all the calls together. On the host device a host function runs on this
   thread, so every timer reads the clock around it. */
static status read_timer(timer *self, subject *timed, size_t calls, timer_kind kind, subject_sample *sample)
{
    *sample = (subject_sample){0};
    bool on_this_thread = subject_calls_host(timed) && !self->context->dispatcher.backend->is_gpu;
    if (kind == TIMER_EVENTS && !on_this_thread)
        return event_timer_read(&self->events, timed, calls, sample);
    stream_event *origin;
    TRY(stream_mark(subject_stream(timed, self->context), &origin));
    status outcome =
        (kind == TIMER_WALL || on_this_thread ? time_wall : time_kernels)(self, timed, calls, origin, sample);
    object_drop(&origin->base);
    return outcome;
}

static status set_tracing(timer *self, bool wanted)
{
    if (wanted && !self->tracing)
        TRY(kernel_timer_start(self->context));
    if (!wanted && self->tracing)
        kernel_timer_stop(self->context);
    self->tracing = wanted;
    return STATUS_OK;
}

timer_kind timer_kind_for(timer_kind asked, const subject *timed)
{
    return timed->tracing == SUBJECT_UNTRACED && asked == TIMER_KERNEL && !timed->log ? TIMER_EVENTS : asked;
}

status timer_read(timer *self, subject *timed, size_t calls, timer_kind kind, bool traced, subject_sample *sample)
{
    TRY(set_tracing(self, traced));
    TRY(timer_get_ready(self, timed));
    return read_timer(self, timed, calls, kind, sample);
}

/* Prepares to retake a sample in which a function stopped to have a buffer saved. A first sample begins again from the
   given data. If the function keeps finding new buffers, all are saved. */
static status prepare_retake(timer *self, subject *timed, bool was_first)
{
    if (was_first)
        TRY(snapshot_restore(&self->inputs.original, &timed->memory.used));
    return ++self->late_saves == MAX_LATE_SAVES ? inputs_save_all(&self->inputs, self->context, SIZE_MAX) : STATUS_OK;
}

static status fail_incomplete(const subject *timed)
{
    if (subject_calls_host(timed))
        return FAIL("the host function's work is on neither its stream nor the default one: it is left running on a "
                    "stream of its own, or is on the CPU. Use timer = \"wall\", or \"kernel\"");
    return FAIL("the body calls a library, whose work is not on the body's stream: it is on a stream of its own, or on "
                "the host. Give it the body's stream.handle, or use timer = \"kernel\" or \"wall\"");
}

/* Also retakes a sample in which a function first used another GPU, whose cache had not been flushed and whose peer
   access took time. That ends for a function that opens a context there in every call, whose work this then is. */
status timer_time(timer *self, subject *timed, size_t calls, subject_sample *sample)
{
    bool first = timed->calls == 0;
    timer_kind kind = timer_kind_for(self->kind, timed);
    TRY(set_tracing(self, kind == TIMER_KERNEL));
    for (int incompletes = 0, late_peers = 0;;) {
        TRY(timer_get_ready(self, timed));
        size_t saves = self->inputs.saves, gpus = self->inputs.remote.count;
        uint64_t peers = peer_version();
        TRY(read_timer(self, timed, calls, kind, sample));
        if (saves != self->inputs.saves)
            TRY(prepare_retake(self, timed, first));
        else if ((gpus != self->inputs.remote.count || peers != peer_version()) && ++late_peers <= MAX_LATE_PEERS)
            TRY(first ? snapshot_restore(&self->inputs.original, &timed->memory.used) : STATUS_OK);
        else if (!sample->incomplete && !sample->could_be_gated)
            break;
        else if (sample->incomplete && ++incompletes == MAX_INCOMPLETE)
            return fail_incomplete(timed);
    }
    self->busy_seconds += sample->seconds;
    if (first && calls == 1)
        timed->first_seconds = sample->seconds;
    sample->seconds /= (double)calls;
    sample->user /= (double)calls;
    sample->system /= (double)calls;
    return STATUS_OK;
}

status timer_prime(timer *self, subject *primed)
{
    double seconds;
    TRY(timer_get_ready(self, primed));
    TRY(primed->calls == 0 && primed->body.handle ? event_timer_read_first(&self->events, primed, &seconds)
                                                  : subject_run(primed, self->context, &seconds));
    self->busy_seconds += seconds;
    if (primed->calls == 1)
        primed->first_seconds = seconds;
    return STATUS_OK;
}

status timer_run(timer *self, subject *run, size_t calls, size_t batches)
{
    stream_event *origin;
    TRY(timer_get_ready(self, run));
    status outcome = STATUS_OK;
    for (size_t i = 0; i < batches && outcome == STATUS_OK; i++) {
        TRY(stream_mark(subject_stream(run, self->context), &origin));
        outcome = subject_queue(run, self->context, calls, origin, NULL);
        object_drop(&origin->base);
    }
    return outcome == STATUS_OK ? finish(self, run) : outcome;
}

/* First times a library's call with events, since a capture sees only the null-stream work that outlasts the call. */
status timer_capture(timer *self, subject *captured, size_t calls)
{
    if (subject_may_queue_unseen(captured, self->context) && captured->foreign &&
        captured->null_stream == SUBJECT_NULL_UNKNOWN)
        TRY(event_timer_read(&self->events, captured, 1, &(subject_sample){0}));
    if (captured->null_stream_outlasts)
        return FAIL("the body queues work on CUDA's null stream, which replay = \"graph\" cannot capture; give the "
                    "library the body's stream.handle, or use another replay");
    return subject_capture(captured, self->context, calls);
}

void timer_use_events(timer *self)
{
    set_tracing(self, false);
    self->kind = TIMER_EVENTS;
}

static status lock_device(device *on)
{
    while (atomic_exchange(&on->measuring, true)) {
        TRY(interrupt_check());
        usleep(200);
    }
    return STATUS_OK;
}

static status set_up(timer *self)
{
    device *of = self->context->device;
    TRY(context_sync_memory(self->context));
    /* Starts NVML now. That is slow, and the GPU would otherwise idle between the last sample and its reading. */
    DISPATCH(&of->dispatcher, device_sense, of->ordinal, &(backend_readings){0});
    TRY(device_await_clearing(of));
    TRY(clocks_await(self->context, &self->tick));
    self->events = (event_timer){self->context, .tick = self->tick};
    if (self->kind == TIMER_WALL)
        self->tick = 1e-9;
    return set_tracing(self, self->kind == TIMER_KERNEL);
}

status timer_open(timer *self, context *on, timer_kind kind, flush_state cache)
{
    if (scope_current)
        return FAIL("a measurement cannot start inside the body or the reset of another, a capture or a task");
    *self = (timer){.context = on, .kind = kind, .cache = cache};
    TRY(lock_device(on->device));
    inputs_open(&self->inputs);
    self->inputs.remote.measured = on;
    status outcome = object_acquire(&on->base);
    if (outcome != STATUS_OK)
        on->device->measuring = false;
    else if ((outcome = set_up(self)) != STATUS_OK)
        timer_close(self);
    return outcome;
}

void timer_close(timer *self)
{
    timer_use_events(self);
    inputs_close(&self->inputs);
    object_clear(&self->filler);
    object_drain(false);
    self->context->device->measuring = false;
    object_unuse(&self->context->base);
}
