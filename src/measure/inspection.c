#include "measure/inspection.h"

#include <string.h>

#include "counters/range.h"
#include "measure/counting.h"
#include "measure/statistics/stats.h"

static bool are_alike(const kernel_log *a, const kernel_log *b)
{
    bool alike = a->count == b->count;
    for (size_t i = 0; alike && i < a->count; i++)
        alike =
            strcmp(a->launches[i].symbol, b->launches[i].symbol) == 0 && a->launches[i].blocks == b->launches[i].blocks;
    return alike;
}

/* Gives each launch of the first log its median time in all, which must be alike. */
static void take_medians(kernel_log logs[INSPECTION_TRACES])
{
    for (size_t i = 0; i < logs->count; i++) {
        double times[INSPECTION_TRACES];
        for (size_t j = 0; j < INSPECTION_TRACES; j++)
            times[j] = (double)(logs[j].launches[i].end - logs[j].launches[i].start);
        logs->launches[i].end = logs->launches[i].start + (uint64_t)stats_of(times, INSPECTION_TRACES, 0).median;
    }
}

static status trace_once(timer *on, subject *traced, kernel_log *log)
{
    traced->log = log;
    status outcome = timer_time(on, traced, 1, &(subject_sample){0});
    traced->log = NULL;
    kernel_log_sort(log);
    return outcome;
}

static status trace_all(timer *on, subject *traced, kernel_log logs[INSPECTION_TRACES], bool *is_regular)
{
    TRY(trace_once(on, traced, logs));
    if (logs->count == 1) /* the measurement has its time */
        return STATUS_OK;
    *is_regular = true;
    for (size_t i = 1; i < INSPECTION_TRACES; i++) {
        TRY(trace_once(on, traced, &logs[i]));
        *is_regular &= are_alike(logs, &logs[i]);
    }
    if (*is_regular)
        take_medians(logs);
    *is_regular &= !traced->was_parallel;
    for (size_t i = 0; i < logs->count; i++)
        *is_regular &= logs->launches[i].context == logs->launches->context;
    return STATUS_OK;
}

status inspection_trace(timer *on, subject *traced, inspection *into)
{
    if (on->kind != TIMER_KERNEL)
        return STATUS_OK;
    kernel_log logs[INSPECTION_TRACES] = {0};
    into->traced.keeps_cubins = true;
    launch_watch_start(&into->traced); /* a profile may have CUPTI's one subscription, and then sampling finds them */
    on->context->avoids_graphs++;
    status outcome = trace_all(on, traced, logs, &into->is_regular);
    on->context->avoids_graphs--;
    launch_watch_stop(&into->traced);
    into->launches = logs[0];
    for (size_t i = 0; i < logs->count; i++)
        into->traced.saw_graph |= logs->launches[i].in_graph;
    for (size_t i = 1; i < INSPECTION_TRACES; i++)
        kernel_log_free(&logs[i]);
    return outcome;
}

typedef struct {
    timer *on;
    subject *of;
} call;

static status prepare(void *data)
{
    const call *self = data;
    TRY(self->on->cache == FLUSH_WARM ? timer_prime(self->on, self->of) : STATUS_OK);
    TRY(timer_get_ready(self->on, self->of));
    return context_sync(self->on->context);
}

static status run(void *data)
{
    const call *self = data;
    TRY(subject_run(self->of, self->on->context, &(double){0}));
    return context_sync(self->on->context);
}

/* Returns how many multiprocessors the launches can keep busy at once. */
static int64_t multiprocessors_of(const kernel_log *log, int64_t all)
{
    int64_t blocks = log->count ? 0 : all;
    for (size_t i = 0; i < log->count && blocks < all; i++)
        blocks += log->launches[i].blocks;
    return blocks < all ? blocks : all;
}

status inspection_sample(timer *on, subject *sampled, double seconds, inspection *into)
{
    counting_begin(on, sampled);
    const instructions_work work = {prepare, run, &(call){on, sampled}, seconds,
                                    multiprocessors_of(&into->launches, on->context->sm_count)};
    return instructions_collect(on->context, &work, &into->sampled);
}

static status count_passes(call *each, range *counters, double *values)
{
    for (bool first = true, finished = false; !finished; first = false) {
        TRY(prepare(each));
        TRY(range_start_pass(counters, first));
        TRY(run(each));
        TRY(range_stop_pass(counters, &finished, values));
    }
    return STATUS_OK;
}

status inspection_count(timer *on, subject *counted, const memory_strings *names, size_t launches, inspection *into)
{
    counting_begin(on, counted);
    range *counters;
    TRY(range_open(on->context, names, launches, &counters));
    into->counts = memory_new(launches * names->count, sizeof *into->counts);
    status outcome = count_passes(&(call){on, counted}, counters, into->counts);
    into->counted = outcome == STATUS_OK ? launches : 0;
    range_close(counters);
    return outcome;
}

void inspection_free(inspection *self)
{
    kernel_log_free(&self->launches);
    launch_watch_free(&self->traced);
    instructions_free(&self->sampled);
    free(self->counts);
    *self = (inspection){0};
}
