#include "core/kernel/host_capture.h"

#include <stdio.h>
#include <unistd.h>

#include "core/capture.h"
#include "core/stream_capture.h"
#include "runtime/host_abi.h"

static status refuse(const host_function *function, const char *why)
{
    return FAIL("%s cannot be in a capture, a task or a graph replay: %s", function->name, why);
}

/* A graph would go on using the memory that the function has freed. */
static status invoke_captured(host_function *function, stream *recording, unsigned char *values,
                              stream_capture_work **work)
{
    unsigned actions;
    status outcome = host_function_invoke(function, values, recording->native, &actions);
    if (actions & 1U << HOST_FUNCTION_SYNCHRONISES)
        return refuse(function, "it synchronises");
    if (actions & 1U << HOST_FUNCTION_FREES)
        return refuse(function, "it frees memory");
    if (outcome == STATUS_FAILED && strstr(status_message(), "cudaErrorStreamCapture"))
        return FAIL("%s; in a capture, all its work must be on the stream that it is given", status_message());
    return outcome == STATUS_OK ? stream_capture_collect(recording, work) : outcome;
}

/* Uses a blocking stream of its own, so that the driver refuses any work on the null stream. That work would otherwise
   run now, and be missing from the graph. */
static status record_work(host_function *function, stream *on, unsigned char *values)
{
    stream *recording;
    stream_capture_work *work = NULL;
    TRY(stream_new_blocking(context_of(&on->base), on->priority, &recording));
    status outcome = stream_capture_begin(recording, capture_current());
    if (outcome == STATUS_OK) {
        outcome = invoke_captured(function, recording, values, &work);
        stream_capture_end(recording, NULL);
    }
    object_drop(&recording->base);
    if (outcome == STATUS_OK && work)
        outcome =
            stream_submit(on, (backend_work){BACKEND_FOREIGN, .foreign = &work->work}, (object *[]){&work->base}, 1);
    object_clear(&work);
    return outcome;
}

/* On the host device a recorded call is a launch of one thread. The function's address precedes its values. */
enum { VALUES_AT = BACKEND_ARGUMENT_ALIGNMENT };

/* A graph cannot report a failure, so that ends the process, as a kernel's crash does. */
static void *invoke_recorded(void *arguments)
{
    host_function *function = *(host_function **)arguments;
    if (host_function_invoke(function, (unsigned char *)arguments + VALUES_AT, NULL, &(unsigned){0}) != STATUS_OK) {
        fflush(NULL);
        fprintf(stderr, "gpulua: in a graph or a flow, %s\n", status_message());
        _exit(1);
    }
    return NULL;
}

/* Calls the function on a thread of its own, since a kernel's threads have small stacks. */
static void run_recorded(host_abi_block *block)
{
    pthread_t thread;
    block->next[2] = block->block[2];
    if (pthread_create(&thread, NULL, invoke_recorded, (void *)block->arguments) == 0)
        pthread_join(thread, NULL);
    else
        invoke_recorded((void *)block->arguments);
}

static status record_call(const host_call *call, stream *on)
{
    const host_function *function = call->function;
    size_t bytes = VALUES_AT + function->values.bytes;
    if (bytes > SIGNATURE_MAX_BYTES)
        return refuse(function, "its arguments are too large");
    MEMORY_AUTO unsigned char *arguments = memory_new(bytes, 1);
    memcpy(arguments, &function, sizeof(host_function *));
    memcpy(arguments + VALUES_AT, call->arguments, function->values.bytes);
    const backend_launch launch = {(void *)run_recorded, function->name,        {1, 1, 1}, {1, 1, 1},
                                   .bytes = bytes,       .arguments = arguments};
    return stream_submit(on, (backend_work){BACKEND_LAUNCH, .launch = &launch}, NULL, 0);
}

status host_capture_add(const host_call *call, object *const *used, size_t count, stream *on,
                        host_call_results *results)
{
    for (size_t i = 0; i < count; i++)
        TRY(capture_hold(capture_current(), used[i]));
    results->exist = context_dispatcher(&on->base)->backend->is_gpu;
    if (!results->exist)
        return record_call(call, on);
    if (!call->function->takes_stream)
        return refuse(call->function, "it has no cudaStream_t parameter, and CUDA cannot capture the default stream");
    if (context_of(&on->base)->green)
        return refuse(call->function, "in a share of the GPU, a graph could miss its work on the default stream");
    return record_work(call->function, on, results->bytes);
}
