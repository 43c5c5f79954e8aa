#include "inject/flushing.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "cupti/activity.h"
#include "inject/storage.h"

enum { TICK_MICROSECONDS = 10000, MAX_TICKS_BETWEEN = 32 };
/* Flushes after waits may take this long, and one part in SHARE of the process's time. */
enum { ALLOWANCE_NANOSECONDS = 2000000, SHARE = 400 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held during a flush */
static bool finished;
static _Atomic int64_t spent; /* on flushes after waits */

static bool has_records(void)
{
    return !storage_facts->faulted && activity_get_counts().buffers_out > 0;
}

static void flush(void)
{
    pthread_mutex_lock(&lock);
    if (!finished && has_records())
        activity_flush(false);
    pthread_mutex_unlock(&lock);
}

/* A flush that gives nothing finds a kernel still running, so the next one comes later. */
static void *flush_now_and_then(void *unused)
{
    int64_t last_read = 0;
    for (int quiet_ticks = 0;; usleep(TICK_MICROSECONDS)) {
        storage_facts->last_seen = clock_nanoseconds();
        activity_counts counts = activity_get_counts();
        quiet_ticks = counts.buffers_out > 0 && counts.buffers_read == last_read ? quiet_ticks + 1 : 0;
        bool is_due = quiet_ticks > 0 && (!(quiet_ticks & (quiet_ticks - 1)) || quiet_ticks % MAX_TICKS_BETWEEN == 0);
        if (is_due)
            flush();
        last_read = counts.buffers_read;
    }
    return NULL;
}

void flushing_start(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_now_and_then, NULL) == 0) {
        pthread_setname_np(thread, "gpulua");
        pthread_detach(thread);
    }
}

void flushing_after_wait(void)
{
    if (!has_records())
        return;
    int64_t now = clock_nanoseconds();
    if (spent < ALLOWANCE_NANOSECONDS + (now - storage_facts->started) / SHARE) {
        flush();
        spent += clock_nanoseconds() - now;
    }
}

void flushing_finish(void)
{
    pthread_mutex_lock(&lock);
    if (!storage_facts->faulted)
        activity_flush(true);
    finished = true;
    pthread_mutex_unlock(&lock);
}
