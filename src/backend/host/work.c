#include "backend/host/work.h"

#include <stdalign.h>

#include "backend/cpu.h"
#include "backend/host/blocks.h"
#include "backend/host/queue.h"
#include "base/clock.h"
#include "compile/signature.h"

static void run(backend_work work)
{
    if (work.kind == BACKEND_LAUNCH) {
        alignas(BACKEND_ARGUMENT_ALIGNMENT) unsigned char arguments[SIGNATURE_MAX_BYTES];
        backend_launch launch = *work.launch;
        launch.arguments = memcpy(arguments, launch.arguments, launch.bytes);
        blocks_run(&launch);
    } else if (work.kind == BACKEND_COPY) {
        cpu_copy(work.copy);
    } else {
        cpu_elements(work.elements);
    }
}

/* Returns the number of this thread's track in a trace. Each stream is a thread, and so is each worker of a graph. */
static uint32_t stream_number(void)
{
    static atomic_uint given;
    static _Thread_local uint32_t number;
    return number ? number : (number = ++given);
}

void work_perform(backend_work work, recorder_tag tag)
{
    if (work.kind == BACKEND_JOIN)
        return;
    if (!tag.call) {
        run(work);
        return;
    }
    recorder_work done = {work.kind == BACKEND_COPY ? OP_COPY_ITEM : OP_FILL_ITEM, .gpu = -1,
                          .stream = stream_number()};
    if (work.kind == BACKEND_LAUNCH) {
        done.kind = OP_KERNEL_ITEM;
        done.name = work.launch->name;
        memcpy(done.grid, work.launch->grid, sizeof done.grid);
        memcpy(done.block, work.launch->block, sizeof done.block);
    }
    done.start = clock_nanoseconds();
    run(work);
    done.end = clock_nanoseconds();
    recorder_charge(tag, &done);
}

/* Work on a stream. Only the bytes that its kind uses are copied into the queue. */
typedef struct {
    backend_work work;
    recorder_tag tag;
    union {
        copy_job copy;
        elements_job elements;
        struct {
            backend_launch launch;
            unsigned char arguments[SIGNATURE_MAX_BYTES];
        };
    };
} task;

static void run_task(const void *data)
{
    backend_work work = *(const backend_work *)data;
    backend_launch launch;
    work.details = (const char *)data + offsetof(task, launch);
    if (work.kind == BACKEND_LAUNCH) {
        launch = *work.launch;
        launch.arguments = (unsigned char *)data + offsetof(task, arguments);
        work.launch = &launch;
    }
    work_perform(work, *(const recorder_tag *)((const char *)data + offsetof(task, tag)));
}

static status submit(void *stream, backend_work work, size_t size)
{
    task queued;
    queued.work = work;
    queued.tag = recorder_make_tag();
    memcpy(&queued.launch, work.details, size);
    if (work.kind == BACKEND_LAUNCH) {
        memcpy(queued.arguments, work.launch->arguments, work.launch->bytes);
        size += work.launch->bytes;
    }
    return queue_submit(stream, run_task, &queued, offsetof(task, launch) + size);
}

status work_launch(void *context, void *stream, const backend_launch *wanted)
{
    return submit(stream, (backend_work){BACKEND_LAUNCH, .launch = wanted}, sizeof *wanted);
}

status work_copy(void *context, void *stream, const copy_job *wanted)
{
    return submit(stream, (backend_work){BACKEND_COPY, .copy = wanted}, sizeof *wanted);
}

status work_elements(void *context, void *stream, const elements_job *wanted)
{
    return submit(stream, (backend_work){BACKEND_ELEMENTS, .elements = wanted}, sizeof *wanted);
}
