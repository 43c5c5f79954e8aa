#include "inject/event_log.h"

#include <pthread.h>
#include <sys/mman.h>

#include "inject/storage.h"
#include "profile/trace.h"

/* A part is a whole number of pages of any size. Only the last one is mapped, which keeps the memory flat. */
enum { EVENTS_IN_A_PART = 1 << 16, PART_BYTES = EVENTS_IN_A_PART * sizeof(process_event) };

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static bool started;
static process_event *part;
static size_t count;

void event_log_start(void)
{
    started = true;
}

static void add(const tree_node *node, process_event event)
{
    if (!started || storage_facts->lost_events)
        return;
    pthread_mutex_lock(&lock);
    if (count % EVENTS_IN_A_PART == 0) {
        if (part)
            munmap(part, PART_BYTES);
        part = storage_map_events(count * sizeof event, PART_BYTES);
    }
    if (part) {
        process_event *place = &part[count++ % EVENTS_IN_A_PART];
        *place = event;
        atomic_signal_fence(memory_order_release);
        place->node = node;
    } else {
        storage_facts->lost_events = true;
    }
    pthread_mutex_unlock(&lock);
}

bool trace_is_open(void)
{
    return started;
}

void trace_describe(tree_node *made, const char *(*keep)(const char *text))
{
}

void trace_call(const tree_node *node, int64_t start, int64_t end)
{
    add(node, (process_event){start, end});
}

void trace_work(const tree_node *node, int64_t queued, const recorder_work *work)
{
    add(node, (process_event){work->start, work->end, queued, work->stream});
}
