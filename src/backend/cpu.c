#include "backend/cpu.h"

#include <pthread.h>

#include "parallel/bridge.h"

enum { GRAIN = 1 << 18 };

static void set_bytes(uint64_t begin, uint64_t end, const void *data)
{
    const elements_job *job = data;
    memset(job->data + begin, elements_single_byte(job), end - begin);
}

static void visit(uint64_t begin, uint64_t end, const void *data)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const elements_job job = *(const elements_job *)data; /* a copy, which stores to the buffer cannot alias */
    elements_verdict found = {.first = UINT64_MAX}, *all = job.verdict;
    elements_visit(&job, begin, end, 1, &found);
    if (found.count) {
        pthread_mutex_lock(&lock);
        all->first = found.first < all->first ? found.first : all->first;
        all->largest = found.largest > all->largest ? found.largest : all->largest;
        all->count += found.count;
        pthread_mutex_unlock(&lock);
    }
}

void cpu_elements(const elements_job *job)
{
    if (elements_single_byte(job) >= 0)
        bridge_for(job->count * job->stride, GRAIN, set_bytes, job);
    else
        bridge_for(job->count * job->length, GRAIN, visit, job);
}

typedef struct {
    char *to;
    const char *from;
} ends;

static void copy_part(uint64_t begin, uint64_t end, const void *data)
{
    const ends *copy = data;
    memcpy(copy->to + begin, copy->from + begin, end - begin);
}

void cpu_copy(void *to, const void *from, size_t bytes)
{
    bridge_for(bytes, 16ULL * GRAIN, copy_part, &(ends){to, from});
}
